// Which nodes of an outline are open, and where the cursor is. The trees and the flame graph share it.
#pragma once

#include "model/contexts/call_tree.h"
#include "ui/shell/list.h"

// Finds the nodes of one outline again in another, by their names.
typedef struct TreeMatcher TreeMatcher;

TreeMatcher *tree_matcher_new(CallTree *other);
void tree_matcher_free(TreeMatcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TreeMatcher, tree_matcher_free)
// NULL if the other outline lacks it.
const CallTreeNode *tree_matcher_find(TreeMatcher *matcher, const CallTreeNode *node);

typedef struct {
    CallTree *call_tree; // not owned
    bool is_bottom_up;
    GHashTable *open; // of nodes
    GPtrArray *rows;  // the nodes in sight of a tree, depth first
    List list;
} TreeCursor;

// Opens what `previous` (or NULL) had open, and keeps its cursor, as far as the outline has those nodes.
TreeCursor *tree_cursor_new(CallTree *call_tree, bool is_bottom_up, const TreeCursor *previous);
void tree_cursor_free(TreeCursor *tree_cursor);

// NULL if the outline is empty.
const CallTreeNode *tree_cursor_current(const TreeCursor *tree_cursor);
bool tree_cursor_is_open(const TreeCursor *tree_cursor, const CallTreeNode *node);
// Moves the cursor to a node, and opens the way there.
void tree_cursor_reveal(TreeCursor *tree_cursor, const CallTreeNode *node);
bool tree_cursor_act(TreeCursor *tree_cursor, Action action);
// Top-down it also looks inside closed nodes. Bottom-up, every function has a row anyway.
bool tree_cursor_search(TreeCursor *tree_cursor, const char *text, Direction direction);
