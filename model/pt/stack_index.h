// The background summary of threads' flow: their context trees, and the stack at the start of each span.
// Once a thread has its history, its spans have whole stacks.
#pragma once

#include "model/session/session.h"
#include "model/work/progress.h"

// Summarises, on all cores, each thread that the selection touches and that has no history yet.
// Calls from several threads take turns. Does nothing without PT.
bool stack_index_build(Session *session, const Selection *selection, Progress *progress, GError **error);

// Never waits.
bool stack_index_is_ready(const Session *session, uint32_t thread);
