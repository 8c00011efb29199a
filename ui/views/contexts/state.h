// The state of the Contexts view, for the view's own files.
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
// The pattern in the selection that stands for the node's stack, or top-down also for its name. NULL if there
// is none.
const char *contexts_mark_of(const Contexts *view, const CallTreeNode *node);
bool contexts_is_marked(const Contexts *view, const CallTreeNode *node);

// The --context pattern that selects every stack with this function. The caller frees it.
char *contexts_pattern_of_name(const char *name);
