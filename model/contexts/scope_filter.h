// A CountScope in the form that the unwinder's block counters take.
#pragma once

#include "model/contexts/context_counts.h"
#include "unwind/block_counter.h"

// It points to itself, so it must not be moved.
typedef struct {
    BlockFilter blocks;
    const CountScope *scope;
    const Image *image;
} ScopeFilter;

void scope_filter_init(ScopeFilter *filter, const CountScope *scope, const Image *image);
