// Counts how often each context of the PT flow was called.
#pragma once

#include "model/contexts/context_counts.h"

// Fills empty counts. A tail call and a signal handler count as calls, and those of hidden functions do not
// count. The caller applies the selection's context patterns.
bool count_calls(ContextCounts *counts, Session *session, const Selection *selection, const CountScope *scope,
                 Progress *progress, GError **error);
