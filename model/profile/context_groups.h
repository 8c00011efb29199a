// Counters in order and grouped by context, as llvm-profgen holds them: their places are plain addresses, a
// branch from outside leaves from OUTSIDE_ADDRESS, and branches that lead outside are left out.
#pragma once

#include "model/profile/target_counts.h"

#define OUTSIDE_ADDRESS 1

typedef struct {
    ContextId context;
    const Counter *ranges, *branches; // by `from`, then `to`
    size_t range_count, branch_count;
} Block;

typedef struct {
    GArray *items; // Block, by context
    GArray *ranges, *branches;
} Blocks;

// `contexts` gives each of the counts' contexts a new one. With NULL they keep theirs.
Blocks *blocks_regroup(const TargetCounts *counts, const ContextId *contexts);
// All counts under the root.
Blocks *blocks_flatten(const TargetCounts *counts);
// From counters that hold addresses already.
Blocks *blocks_new(const Counters *ranges, const Counters *branches);
void blocks_free(Blocks *blocks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blocks, blocks_free)

static inline const Block *blocks_at(const Blocks *blocks, size_t index)
{
    return &g_array_index(blocks->items, Block, index);
}

// The instructions that start from `first` to `last` each ran `count` times.
typedef struct {
    uint64_t first, last, count;
} Hit;

// Hit: what the block's ranges cover, disjoint and by address. With `zeros_from`, also the rest of each of
// its functions in which a range starts. The caller frees the array.
GArray *block_hits(const Block *block, Target *zeros_from);
