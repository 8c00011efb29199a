// A function that leaves by a tail call is on no sampled stack. Its frame is put back where the sampled jumps
// allow only one way from the call to the function that was found.
#pragma once

#include "model/profile/context_groups.h"

typedef struct TailCalls TailCalls;

TailCalls *tail_calls_new(Target *target, const ContextGroups *blocks);
void tail_calls_free(TailCalls *calls);

// Appends to `path` (uint64_t) the jumps that must have led from the call at `site` to the function of
// `address`.
void tail_calls_infer(TailCalls *calls, uint64_t site, uint64_t address, GArray *path);
