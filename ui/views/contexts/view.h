// The Contexts view. It shows the selection's threads and time with all their contexts, so that more can be
// marked, and colours the share of each that the selected contexts take.
#pragma once

#include "ui/shell/shell.h"
#include "ui/views/contexts/tree_cursor.h"

typedef enum {
    LAYOUT_TOP_DOWN,
    LAYOUT_BOTTOM_UP,
    LAYOUT_FLAME_GRAPH,
    CONTEXT_LAYOUTS,
} ContextLayout;

typedef struct {
    Selection *selection;
    CallTree *top_down, *bottom_up;
    Notes *notes;
} CallTrees;

// An outline, as it is asked for and as it was last answered.
typedef struct {
    CallTrees *call_trees; // or NULL
    Selection *asked;      // or NULL
    Job *job;
    char *failure; // or NULL
} CallTreeSource;

typedef struct {
    const CallTreeNode *node;
    int x, width;
} FlameBox;

typedef struct {
    const CallTreeNode *zoomed; // fills the width; NULL for the root
    uint32_t top_depth;
    GArray *boxes; // FlameBox, as last drawn: by depth, then from left to right
    Rect area;
} Flame;

typedef struct {
    Shell *shell;
    ContextLayout layout;
    bool shows_only_selected;
    CallTreeSource whole, selected;   // without and with the selection's contexts
    TreeCursor *top_down, *bottom_up; // NULL before the first answer
    TreeMatcher *top_down_shares,
        *bottom_up_shares; // into `selected`, if that is only a part of what is shown
    Flame flame;
    bool must_reveal_selected;
} Contexts;

static inline TreeCursor *contexts_tree_cursor(const Contexts *view)
{
    return view->layout == LAYOUT_BOTTOM_UP ? view->bottom_up : view->top_down;
}

// NULL if there is nothing to show.
static inline const CallTreeNode *contexts_current(const Contexts *view)
{
    return view->top_down ? tree_cursor_current(contexts_tree_cursor(view)) : NULL;
}

const CallTreeSource *contexts_shown(const Contexts *view);
// The node as the selected contexts leave it. NULL if they leave nothing, or if no share is to be shown.
const CallTreeNode *contexts_selected_part(const Contexts *view, const CallTreeNode *node);
bool contexts_is_marked(const Contexts *view, const CallTreeNode *node);

void contexts_draw(void *data, Rect area);

// Scrolls to the cursor. If that has no box, zooms to its caller, or else to itself.
void flame_lay_out(Contexts *view, Rect area);
void flame_draw(const Contexts *view);
bool flame_act(Contexts *view, Action action);
bool flame_mouse(Contexts *view, const Mouse *mouse);
