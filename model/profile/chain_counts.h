// Ranges and branches by chain of call sites. Every parent in the tree has a lower id than its children.
#pragma once

#include "unwind/counted_tree.h"
#include "unwind/counter_store.h"

typedef struct {
    ContextTree *tree;
    CounterStore *ranges, *branches;
} ChainCounts;

ChainCounts *chain_counts_new(void);
void chain_counts_free(ChainCounts *counts);

// Adds the contexts, ranges and branches of `from`.
void chain_counts_add(ChainCounts *into, const CountedTree *from);
