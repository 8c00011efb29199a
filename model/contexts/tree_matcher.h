// Finds the nodes of one call tree in another. Two nodes match if the names on their paths from the root are
// the same, so the trees may come from different selections, recordings or builds.
#pragma once

#include "model/contexts/call_tree.h"

typedef struct TreeMatcher TreeMatcher;

// The matcher searches `other`, and must not outlive that tree or the nodes that it is asked about.
TreeMatcher *tree_matcher_new(CallTree *other);
void tree_matcher_free(TreeMatcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TreeMatcher, tree_matcher_free)

// The matching node of the other tree, or NULL if there is none. Answers are remembered.
const CallTreeNode *tree_matcher_find(TreeMatcher *matcher, const CallTreeNode *node);
