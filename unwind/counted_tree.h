// A context tree with the weights, ranges and branches that were counted under each context. Every parent in
// this tree has a lower id than its children.
#pragma once

#include "unwind/counters.h"

typedef struct {
    ContextTree *tree;
    Counters *ranges, *branches;
    GArray *weights; // uint64_t by context; the contexts beyond its end have none
} CountedTree;

CountedTree *counted_tree_new(void);
void counted_tree_free(CountedTree *counted);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CountedTree, counted_tree_free)

static inline void counted_tree_weigh(CountedTree *counted, ContextId context, uint64_t weight)
{
    if (context >= counted->weights->len)
        g_array_set_size(counted->weights, counted->tree->count);
    g_array_index(counted->weights, uint64_t, context) += weight;
}

// Adds the contexts and counts of `from` to `into`.
void counted_tree_merge(CountedTree *into, const CountedTree *from);
