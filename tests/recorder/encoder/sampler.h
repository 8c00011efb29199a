// A thread's last branch records, and the samples taken of it. A sample is taken right after a branch, so
// that its call chain fits its newest entry, as with a precise event.
#pragma once

#include "tests/recorder/encoder/perf_file.h"
#include "tests/recorder/encoder/stack.h"

#define LBR_DEPTH 32

typedef struct {
    uint64_t from, to;
    Context *context;      // of the code that led up to the branch
    uint64_t instructions; // of the thread, with the branch
} TakenBranch;

typedef struct {
    TakenBranch ring[LBR_DEPTH];
    uint64_t branches, samples;
    uint64_t next_sample; // in instructions
} Sampler;

// Forgets the branches so far.
void sampler_clear(Sampler *sampler);

// `stack` is as the branch left it.
void sampler_branch(Sampler *sampler, TakenBranch branch, const Stack *stack, Origin origin);
