// The call tree: the counts of all contexts, merged by the names of their frames, inlined frames included.
// One thread at a time may use a call tree. Trees can be very deep: walk them with loops.
#pragma once

#include "model/contexts/call_tree_node.h"
#include "model/contexts/context_counts.h"

// All zeros give the source's own weight, and merge overloads.
typedef struct {
    WeightUnit unit; // as in CountScope
    bool splits_overloads;
    const Image *compared; // as for overloads_label_frames()
} CallTreeOptions;

// The top-down tree of a selection. The session must outlive it. What was lost is added to `notes`, which may
// be NULL. An empty tree is no error.
CallTree *call_tree_collect(Session *session, const Selection *selection, Notes *notes, Progress *progress,
                            GError **error);
CallTree *call_tree_weigh(Session *session, const Selection *selection, CallTreeOptions options, Notes *notes,
                          Progress *progress, GError **error);
// The same from counts that were collected `with_debug_info`. Of the selection, only the hidden frames
// matter. Neither need outlive the tree.
CallTree *call_tree_new(const ContextCounts *counts, const Selection *selection, const Image *image);
// The same, with a node of no weight for each stack that only `other` has, and with overloads split. The
// session of `other` must outlive it.
CallTree *call_tree_new_beside(const ContextCounts *counts, const Selection *selection, const Image *image,
                               CallTree *other, const Image *other_image);
// The bottom-up tree of a top-down tree, which must outlive it. Nodes are made as they are asked for.
CallTree *call_tree_invert(const CallTree *top_down);
void call_tree_free(CallTree *call_tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

// Nodes live as long as their tree.
const CallTreeNode *call_tree_root(const CallTree *call_tree);
// Heaviest first: by total, or bottom-up by self and then total. Ties are in order of name.
const CallTreeNode *const *call_tree_children(CallTree *call_tree, const CallTreeNode *node, size_t *count);
// The node after `node` in a depth-first walk, or NULL. The walk skips the children of `node` unless
// `descend`.
const CallTreeNode *call_tree_next(CallTree *call_tree, const CallTreeNode *node, bool descend);

// The --context pattern that selects a node other than the root. The caller frees it.
char *call_tree_pattern(const CallTree *call_tree, const CallTreeNode *node);

WeightUnit call_tree_unit(const CallTree *call_tree);
