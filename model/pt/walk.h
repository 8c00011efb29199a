// Visits the selected flow: thread after thread, each in the order in which it ran. Decodes ahead on all
// cores.
#pragma once

#include "model/pt/flow_range.h"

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
