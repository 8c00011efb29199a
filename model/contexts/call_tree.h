// A tally merged by names into a tree, inlined frames included. One thread at a time may use an outline.
// Trees can be very deep: walk them with loops.
#pragma once

#include "model/contexts/context_counts.h"
#include "model/stacks/frames.h"

typedef struct CallTreeNode CallTreeNode;

// In a top-down outline a node is a whole stack, and its children are its callees. In a bottom-up one the
// root's children are all functions, each node's children are its callers, and the weights are those of the
// function at the top when called that way. In both, `total` is the weight that the node's pattern selects.
struct CallTreeNode {
    const char *name;           // not escaped; NULL for the root
    const CallTreeNode *parent; // NULL for the root
    uint64_t self, total;
    Place function; // as in Frame; where several functions share the name, the lowest
    uint32_t depth; // 0 for the root
    uint8_t marks;  // MARK_*: those of any of the frames that it merges
    bool has_children;
};

typedef struct CallTree CallTree;

// The top-down outline of a selection. The session must outlive it. What was lost is added to `notes`, which
// may be NULL. An empty outline is no error.
CallTree *call_tree_collect(Session *session, const Selection *selection, Notes *notes, Progress *progress,
                            GError **error);
// The same from a tally that was collected `with_debug_info`, which need not outlive it.
CallTree *call_tree_new(const ContextCounts *counts, const Image *image);
// The bottom-up outline of a top-down one, which must outlive it. Nodes are made as they are asked for.
CallTree *call_tree_invert(const CallTree *top_down);
void call_tree_free(CallTree *call_tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

// Nodes live as long as the outline.
const CallTreeNode *call_tree_root(const CallTree *call_tree);
// Heaviest first: by total, or bottom-up by self and then total. Ties are in order of name.
const CallTreeNode *const *call_tree_children(CallTree *call_tree, const CallTreeNode *node, size_t *count);
// The node after this one in a depth-first walk, or NULL. Its children are left out unless `descend`.
const CallTreeNode *call_tree_next(CallTree *call_tree, const CallTreeNode *node, bool descend);

// The --context pattern that selects a node other than the root. The caller frees it.
char *call_tree_pattern(const CallTree *call_tree, const CallTreeNode *node);

// "instructions", "sampled instructions" or "samples".
const char *call_tree_unit_name(const CallTree *call_tree);
