// The ranges and branches that ran in one binary, by calling context. Every compiler profile is made of
// these.
#pragma once

#include "model/profile/target.h"

// Ends a message that says why the target does not fit the recording.
#define WRONG_TARGET_REMEDY                                                                                  \
    "so it is the wrong binary or was rebuilt; give the build that was recorded with --binary"

typedef struct {
    Target *target;

    // A context here is only a chain of call sites in the target, so the root is the code that has no caller
    // in the target. Both ends of a range are instructions of the target, and so is at least one end of a
    // branch. A branch from outside counts under the context that it arrives in, and any other branch under
    // the context that it leaves.
    ChainCounts *counted;
    bool has_stacks; // otherwise every context is the root
    bool is_exact;   // from PT
    bool has_gaps;   // PT that may have missed some of the target's flow
} TargetCounts;

void target_counts_free(TargetCounts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TargetCounts, target_counts_free)

// Adds the counts of another trace, which ran the same build of the target and has counts of the same kind.
void target_counts_add(TargetCounts *into, const TargetCounts *from);

// Sets `sites` to the addresses (uint64_t) of a context's call sites, outermost first.
void context_sites(const ContextTree *tree, ContextId context, GArray *sites);
