// Joins a thread's summaries, in order, into its context tree. summary.c has an example.
#pragma once

#include "unwind/callstack.h"
#include "unwind/summary.h"

// A thread that is being counted gets at most about this many contexts. Past that, a function that runs on a
// new stack counts under a FRAME_OMITTED, below the part of that stack that is known.
#define MAX_COUNTED_CONTEXTS 1000000

// What joins add up to, per context of the stack's tree. The arrays may be longer than the tree.
typedef struct {
    GArray *weights;   // uint64_t
    GArray *uncertain; // bool: flow was found in the context after a gap
    Counters *ranges, *branches;
} ThreadTotals;

ThreadTotals *thread_totals_new(void);
void thread_totals_free(ThreadTotals *totals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadTotals, thread_totals_free)

// Moves `stack` through the summary's spans. `starts` gets the stack at the start of each span. With
// `totals`, MAX_COUNTED_CONTEXTS applies, so the tree is not fit for a replay. Returns what summary_count()
// needs, which the caller frees.
ContextId *summary_join(const Summary *summary, Callstack *stack, ThreadTotals *totals, StackState *starts);

// Adds the counts of a summary that has just been joined.
void summary_count(const Summary *summary, ContextId *joined, Callstack *stack, ThreadTotals *totals);
