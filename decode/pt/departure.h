// Where a thread's flow left the trace, and whether it can come back at a given place without code having run
// untraced. Tracing can be paused, by `perf record --control` for one, and no packet or record says so.
#pragma once

#include "decode/pt/flow_types.h"

typedef struct {
    Place expected; // where flow should come back; NO_PLACE if it may come back anywhere
    uint8_t length; // of the system call that ends there; 0 after an interrupt or at a PSB
} Departure;

// How the flow of these events ends.
Departure departure_find(const FlowEvent *first, const FlowEvent *end);

// Whether code must have run untraced, if the thread's next flow begins with the block `to`, which may be
// NO_BLOCK.
bool departure_skips_code(Departure departure, const PtConfig *config, const Graph *graph, BlockId to);
