// Visits the selected flow: thread after thread, each in the order in which it ran. Decodes ahead on all
// cores.
#pragma once

#include "model/pt/span.h"

// What a selection keeps of a span, contexts aside; see model/stacks/context_filter.h for those.
typedef struct {
    const Span *span;
    size_t first_run, end_run;     // not empty
    uint32_t first_step, end_step; // positions can cut into the first and the last of those runs
} Slice;

typedef struct {
    bool needs_stacks; // builds the history first; otherwise spans may be partial
    bool backwards;    // the last thread's last slice first. Decodes only as far as the visitor asks.
    // Called on any thread, one call at a time. False ends the walk, which still succeeds.
    bool (*visit)(void *data, const Slice *slice);
    void *data;
} Walk;

// Fails if it is cancelled, or if the selection's positions are not two of one thread, in order.
bool walk_flow(Session *session, const Selection *selection, const Walk *walk, Progress *progress,
               GError **error);
