// What the files of the outline share.
#pragma once

#include "model/contexts/call_tree.h"

typedef struct Node Node;

struct Node {
    OutlineNode shown; // first, so that each can be found from the other
    Node **children;
    uint32_t child_count;
    uint32_t rank; // among its parent's children
};

struct Outline {
    Node *root;
    WeightUnit unit;
    GPtrArray *blocks; // the memory of all nodes and their lists of children
    // Bottom-up only: for each node whose callers are not made yet, the top-down nodes that it stands for.
    GHashTable *unopened;
};

Outline *outline_alloc(WeightUnit unit);
// Zeroed memory that lives as long as the outline.
void *outline_alloc_block(Outline *outline, size_t count, size_t size);

// Adds to what the node shows of the frames that it merges.
void outline_merge_frame(Node *node, Place function, uint8_t marks);
// Sorts the node's children, and sets their ranks.
void outline_sort_children(const Outline *outline, Node *node);

// Makes the callers of a bottom-up node, if they are not made yet.
void outline_open_callers(Outline *outline, Node *node);
