// Infers the frames that tail calls removed from sampled stacks, as llvm-profgen does. If main calls a, a
// jumps to b, and b is sampled, the stack shows only main and b. The frame of a is put back if the sampled
// branches allow exactly one chain of jumps from main's call to b.
#pragma once

#include "model/profile/context_groups.h"

typedef struct TailCalls TailCalls;

TailCalls *tail_calls_new(Target *target, ContextGroups *groups);
void tail_calls_free(TailCalls *calls);

// Appends to `path` the addresses (uint64_t) of the jumps that must have led from the call at `site` to the
// function that contains `address`. Appends nothing if no jump is needed, or if the chain is not unique.
void tail_calls_infer(TailCalls *calls, uint64_t site, uint64_t address, GArray *path);
