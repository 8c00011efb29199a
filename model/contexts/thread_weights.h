// Gathers one thread's weights during a walk over its flow, and turns them into a part of ContextCounts with
// a tree of its own. That tree has only the contexts with weight, and frames for the weight that fell into
// gaps.
#pragma once

#include "model/contexts/context_counts.h"

typedef struct ThreadWeights ThreadWeights;

ThreadWeights *thread_weights_new(uint32_t thread);

typedef enum {
    WEIGHT_IN_CODE,      // of the context
    WEIGHT_IN_CALLEE,    // that the context called, and whose code is missing
    WEIGHT_IN_LOST_FLOW, // under no known context
} WeightSite;

// What a weight is given to.
typedef struct {
    const ContextTree *tree; // sealed; the same for all of a thread's weights
    Place from, to;          // the first and last instruction, or NO_PLACE
    ContextId context;
    uint8_t site; // WeightSite
    bool is_uncertain;
} WeightTarget;

void thread_weights_add(ThreadWeights *weights, const WeightTarget *target, uint64_t weight);

// Frees `weights`, and returns counts with the thread's part, or with none if it has no weight.
ContextCounts *thread_weights_finish(ThreadWeights *weights, const CountScope *scope, const Image *image);

// Passes the part that thread_weights_finish() gave on through `counts`, and frees `finished`.
void thread_weights_pass_on(ContextCounts *counts, ContextCounts *finished);
