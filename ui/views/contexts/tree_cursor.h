// Which nodes of a call tree are open, and where the cursor is. The top-down tree and the flame graph share
// one.
#pragma once

#include "model/contexts/call_tree.h"
#include "ui/shell/list.h"

typedef struct {
    CallTree *call_tree; // not owned
    bool is_bottom_up;
    GHashTable *open; // a set of const CallTreeNode *
    GPtrArray *rows;  // const CallTreeNode *: the nodes whose ancestors are all open, depth first
    List list;
} TreeCursor;

// Opens what `previous` (or NULL) had open, and keeps its cursor, as far as the new tree has those nodes.
TreeCursor *tree_cursor_new(CallTree *call_tree, bool is_bottom_up, const TreeCursor *previous);
void tree_cursor_free(TreeCursor *tree_cursor);

// NULL if the tree is empty.
const CallTreeNode *tree_cursor_current(const TreeCursor *tree_cursor);
bool tree_cursor_is_open(const TreeCursor *tree_cursor, const CallTreeNode *node);
// Whether the node is of the same function as its parent.
bool tree_cursor_recurses(const CallTreeNode *node);
// Moves the cursor to a node, and opens its ancestors.
void tree_cursor_reveal(TreeCursor *tree_cursor, const CallTreeNode *node);
// Leaves open only the ancestors of the cursor's node.
void tree_cursor_close_others(TreeCursor *tree_cursor);
bool tree_cursor_act(TreeCursor *tree_cursor, Action action);
// Top-down, this also searches inside closed nodes. Bottom-up, every function has a row anyway.
bool tree_cursor_search(TreeCursor *tree_cursor, const char *text, Direction direction);
