// A target's counters, sorted and grouped by context, in the form that llvm-profgen uses: places are plain
// addresses, a branch from outside leaves from OUTSIDE_ADDRESS, and branches that lead outside are left out.
#pragma once

#include "model/profile/target_counts.h"

#define OUTSIDE_ADDRESS 1

typedef struct {
    ContextId context;
    const Counter *ranges, *branches; // by `from`, then `to`
    size_t range_count, branch_count;
} ContextGroup;

// Only the current group is unpacked, so one thread at a time may use the groups.
typedef struct {
    GArray *items; // ContextId: those that have counters, in order
    StoredCounts stored;
    ContextGroup current;
    GArray *ranges, *branches; // Counter: those of the current group
} ContextGroups;

// `contexts` maps each context of the counts to a new one. With NULL the contexts stay as they are.
ContextGroups *context_groups_regroup(const TargetCounts *counts, const ContextId *contexts);
// One group, under the root, with all counts.
ContextGroups *context_groups_flatten(const TargetCounts *counts);
// Takes over counters whose places are plain addresses already.
ContextGroups *context_groups_new(StoredCounts stored);
void context_groups_free(ContextGroups *groups);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContextGroups, context_groups_free)

// The group is valid until another is asked for.
const ContextGroup *context_groups_at(ContextGroups *groups, size_t index);

// The instructions that start from `first` to `last` each ran `count` times.
typedef struct {
    uint64_t first, last, count;
} CountedRange;
ASSERT_SORTED_BY(CountedRange, first);

// The group's overlapping ranges, summed into disjoint ones (CountedRange, by address). With `zeros_from`,
// each function of that target in which a range starts is covered whole, with 0 where it did not run. The
// caller frees the array.
GArray *context_group_ranges(const ContextGroup *group, Target *zeros_from);
