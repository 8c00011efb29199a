// Visits the selected flow thread by thread, each thread's spans in the order in which they ran.
#pragma once

#include "model/pt/flow_range.h"

typedef struct {
    bool needs_stacks; // indexes the stacks first, and decodes ahead on all cores; otherwise spans may be
                       // partial
    bool backwards;    // the last thread's last slice first. Decodes only as far as the visitor asks.
    SpanDetail detail; // the least that the visitor needs
    // Called on any thread, one call at a time. False ends the walk, which still succeeds.
    bool (*visit)(void *data, const Slice *slice);
    void *data;
} Walk;

// Fails if cancelled, or if the selection's positions are in different threads or in the wrong order.
bool walk_flow(Session *session, const Selection *selection, const Walk *walk, Progress *progress,
               GError **error);
