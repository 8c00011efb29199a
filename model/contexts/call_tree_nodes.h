// What the files of the outline share.
#pragma once

#include "model/contexts/call_tree.h"

typedef struct Node Node;

struct Node {
    CallTreeNode shown; // first, so that each can be found from the other
    Node **children;
    uint32_t child_count;
    uint32_t rank; // among its parent's children
};

struct CallTree {
    Node *root;
    WeightUnit unit;
    GPtrArray *blocks; // the memory of all nodes and their lists of children
    // Bottom-up only: for each node whose callers are not made yet, the top-down nodes that it stands for.
    GHashTable *unopened;
};

CallTree *call_tree_alloc(WeightUnit unit);
// Zeroed memory that lives as long as the outline.
void *call_tree_alloc_block(CallTree *call_tree, size_t count, size_t size);

// Adds to what the node shows of the frames that it merges.
void call_tree_merge_frame(Node *node, Place function, uint8_t marks);
// Sorts the node's children, and sets their ranks.
void call_tree_sort_children(const CallTree *call_tree, Node *node);

// Makes the callers of a bottom-up node, if they are not made yet.
void call_tree_open_callers(CallTree *call_tree, Node *node);
