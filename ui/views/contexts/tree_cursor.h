// Which nodes of an outline are open, and where the cursor is. The trees and the flame graph share it.
#pragma once

#include "model/contexts/call_tree.h"
#include "ui/shell/list.h"

// Finds the nodes of one outline again in another, by their names.
typedef struct Twins Twins;

Twins *twins_new(Outline *other);
void twins_free(Twins *twins);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Twins, twins_free)
// NULL if the other outline lacks it.
const OutlineNode *twins_find(Twins *twins, const OutlineNode *node);

typedef struct {
    Outline *outline; // not owned
    bool is_bottom_up;
    GHashTable *open; // of nodes
    GPtrArray *rows;  // the nodes in sight of a tree, depth first
    List list;
} Browser;

// Opens what `previous` (or NULL) had open, and keeps its cursor, as far as the outline has those nodes.
Browser *browser_new(Outline *outline, bool is_bottom_up, const Browser *previous);
void browser_free(Browser *browser);

// NULL if the outline is empty.
const OutlineNode *browser_current(const Browser *browser);
bool browser_is_open(const Browser *browser, const OutlineNode *node);
// Moves the cursor to a node, and opens the way there.
void browser_reveal(Browser *browser, const OutlineNode *node);
bool browser_act(Browser *browser, Action action);
// Top-down it also looks inside closed nodes. Bottom-up, every function has a row anyway.
bool browser_search(Browser *browser, const char *text, Direction direction);
