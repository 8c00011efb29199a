// The ranges and branches that a selection ran in one binary, from PT or from samples.
#pragma once

#include "model/profile/target.h"
#include "model/session/session.h"
#include "model/work/progress.h"
#include "unwind/counted_tree.h"

#define WRONG_TARGET_REMEDY                                                                                  \
    "so it is the wrong binary or was rebuilt; give the build that was recorded with --binary"

typedef struct {
    Target *target;
    // A context is only its chain of call sites in the target, so the root is the code with no caller there.
    // Both ends of a range are instructions of the target, and so is at least one end of a branch. A branch
    // from outside counts under the context that it arrives in; any other under the one that it leaves.
    CountedTree *counted;
    bool has_stacks; // otherwise every context is the root
    bool is_exact;   // from PT
    bool has_gaps;   // PT that may have missed some of the target's flow
} TargetCounts;

typedef struct {
    Binary *binary;
    Place function; // not NO_PLACE: only this function's counts are needed
    bool with_stacks;
} TargetQuery;

// What was lost is added to `notes`. Empty counts are no error; a source without ranges, or a binary that is
// missing or wrong, is. The session must outlive the counts.
TargetCounts *target_counts_collect(Session *session, const Selection *selection, const TargetQuery *query,
                                    Notes *notes, Progress *progress, GError **error);
void target_counts_free(TargetCounts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TargetCounts, target_counts_free)

// Fails, and says why, if no range or branch arrives in the target.
bool target_counts_check_filled(const TargetCounts *counts, Session *session, const Selection *selection,
                                GError **error);

// Sets `sites` to the addresses (uint64_t) of a context's call sites, outermost first.
void context_sites(const ContextTree *tree, ContextId context, GArray *sites);
