// Adds up the counts of small threads. Workers and short processes run much the same stacks, so whatever is
// then done with each context and range is done once for all of them.
#pragma once

#include "model/contexts/context_counts.h"

typedef struct ThreadSum ThreadSum;

ThreadSum *thread_sum_new(void);
void thread_sum_free(ThreadSum *sum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadSum, thread_sum_free)

// Adds the part's weights and ranges. False, with nothing added, if the part is too large to gain by it.
bool thread_sum_add(ThreadSum *sum, const ThreadCounts *part);

// Its contexts and ranges together.
size_t thread_sum_size(const ThreadSum *sum);

// Adds the sum to `counts` as a part whose thread is NO_INDEX, and returns that; NULL if the sum is empty.
// The sum starts again.
ThreadCounts *thread_sum_flush(ThreadSum *sum, ContextCounts *counts);
