// A forked child begins in the middle of calls that its parent made. This gives the child those callers.
#pragma once

#include "model/pt/stack_index.h"

// Also marks, in `threads`, the thread that forked each marked thread, and so on.
void fork_callers_mark_parents(const Session *session, bool *threads);

// The threads, each after the thread that forked it. The caller frees the array.
uint32_t *fork_callers_order(const Session *session);

// Puts the parent's stack at the fork above the outermost frame that the child began in. Call this after the
// child's first pass, before its tree is sealed. It does nothing unless the parent has its stack index by
// then.
void fork_callers_graft(Session *session, uint32_t thread, ContextTree *tree, const GArray *decisions);
