// Unwinds a span without knowing its callers, so that spans can be unwound on all cores. A summary contains
// the span's own contexts with their counts and, in order, the events that need the callers. Joining a
// thread's summaries in order gives the same result as one pass over the thread's events.
#pragma once

#include "unwind/callstack.h"
#include "unwind/counters.h"

typedef struct Summary Summary;

// One thread at a time may use a summariser.
typedef struct Summariser Summariser;

// With `counts_ranges`, summaries also count the ranges in each binary that has debug info.
Summariser *summariser_new(const Graph *graph, bool counts_ranges);
void summariser_free(Summariser *summariser);

// Adds a thread's next span to the open summary. Contexts that several spans share are then joined only once.
void summariser_add(Summariser *summariser, const Flow *flow, const FlowSpan *span);
// Closes the summary. NULL if no span was added.
Summary *summariser_take(Summariser *summariser);
void summary_free(Summary *summary);

// What joins add up to, per context of the stack's tree.
typedef struct {
    GArray *weights;   // uint64_t
    GArray *uncertain; // bool: flow was found in the context after a gap
    Counters *ranges;  // NULL unless the summaries count them
} Totals;

// Moves `stack` through the summary's spans, and adds their counts to `totals`. `starts` gets the stack at
// the start of each span.
void summary_join(Summary *summary, Callstack *stack, Totals *totals, StackState *starts);
