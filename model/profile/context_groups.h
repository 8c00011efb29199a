// Counters in order and grouped by context, as llvm-profgen holds them: their places are plain addresses, a
// branch from outside leaves from OUTSIDE_ADDRESS, and branches that lead outside are left out.
#pragma once

#include "model/profile/target_counts.h"

#define OUTSIDE_ADDRESS 1

typedef struct {
    ContextId context;
    const Counter *ranges, *branches; // by `from`, then `to`
    size_t range_count, branch_count;
} ContextGroup;

typedef struct {
    GArray *items; // Block, by context
    GArray *ranges, *branches;
} ContextGroups;

// `contexts` gives each of the counts' contexts a new one. With NULL they keep theirs.
ContextGroups *context_groups_regroup(const TargetCounts *counts, const ContextId *contexts);
// All counts under the root.
ContextGroups *context_groups_flatten(const TargetCounts *counts);
// From counters that hold addresses already.
ContextGroups *context_groups_new(const Counters *ranges, const Counters *branches);
void context_groups_free(ContextGroups *groups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContextGroups, context_groups_free)

static inline const ContextGroup *context_groups_at(const ContextGroups *groups, size_t index)
{
    return &g_array_index(groups->items, ContextGroup, index);
}

// The instructions that start from `first` to `last` each ran `count` times.
typedef struct {
    uint64_t first, last, count;
} CountedRange;

// Hit: what the block's ranges cover, disjoint and by address. With `zeros_from`, also the rest of each of
// its functions in which a range starts. The caller frees the array.
GArray *context_group_ranges(const ContextGroup *group, Target *zeros_from);
