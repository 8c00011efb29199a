// The inside of a call tree, shared by the files that build and read it.
#pragma once

#include "model/contexts/call_tree_node.h"
#include "model/contexts/context_counts.h"

typedef struct Node Node;

struct Node {
    CallTreeNode shown; // first, so that a pointer to either struct is a pointer to the other
    union {
        Node **children;
        Node *listed_child; // while a top-down tree is being built: the head of a list of its first children
    };
    Node *listed_sibling;
    uint32_t child_count;
    uint32_t rank; // the index among its parent's children
};

struct CallTree {
    Node *root;
    WeightUnit unit;
    GPtrArray *blocks; // the memory of all nodes and their lists of children
    // Bottom-up only: from each Node whose callers are not made yet to a GArray of the stacks that it merges.
    GHashTable *unopened;
};

CallTree *call_tree_alloc(WeightUnit unit);
// Zeroed memory that lives as long as the tree.
void *call_tree_alloc_block(CallTree *call_tree, size_t count, size_t size);

// Merges one more frame's function and marks into the node.
void call_tree_merge_frame(Node *node, Place function, uint8_t marks);
// Sorts the node's children, and sets their ranks.
void call_tree_sort_children(const CallTree *call_tree, Node *node);

// Makes the callers of a bottom-up node, if they are not made yet.
void call_tree_open_callers(CallTree *call_tree, Node *node);
