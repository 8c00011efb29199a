// The Contexts view under `ptview diff`: how each node's weight differs from the old recording's.
#pragma once

#include "ui/views/contexts/state.h"

typedef struct {
    uint64_t total, self;
} OldWeights;

static inline bool contexts_has_changes(const Contexts *view)
{
    return shell_invocation(view->shell)->old_session != NULL;
}

// Counts the old recording, and then the new one into a tree that also has the contexts that are gone. Runs
// on a worker.
bool changes_collect(CallTrees *call_trees, Session *session, const Invocation *invocation,
                     Progress *progress, GError **error);

// The weights of a shown node in the old recording.
OldWeights changes_old_weights(const Contexts *view, const CallTreeNode *node);

// How much a weight has changed, as a share of the whole tree: from -CHANGE_LEVELS for much less, through 0
// for a change that is too small to matter, to CHANGE_LEVELS.
int changes_level(const Contexts *view, uint64_t old_weight, uint64_t new_weight);

// Moves the cursor to the node whose own weight has changed next less, or next more, than that of the
// cursor's node. With no cursor to start from, FORWARDS gives the largest change. False if there is no such
// node.
bool changes_go_to_next(Contexts *view, const CallTreeNode *from, Direction direction);
