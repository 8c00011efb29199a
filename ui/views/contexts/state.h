// The state of the Contexts view, for the view's own files.
#pragma once

#include "model/contexts/tree_matcher.h"
#include "ui/shell/shell.h"
#include "ui/views/contexts/tree_cursor.h"

typedef enum {
    LAYOUT_TOP_DOWN,
    LAYOUT_BOTTOM_UP,
    LAYOUT_FLAME_GRAPH,
    CONTEXT_LAYOUTS,
} ContextLayout;

// The answer for one selection.
typedef struct {
    Selection *selection;
    WeightUnit unit; // as asked for
    CallTree *top_down, *bottom_up;
    Notes *notes;

    // Only in a diff: the old recording's trees, and what finds the nodes above in them.
    CallTree *old_top_down, *old_bottom_up;
    TreeMatcher *in_old_top_down, *in_old_bottom_up;
} CallTrees;

// The call trees of a selection that may change: what was last asked for, and the last answer.
typedef struct {
    CallTrees *call_trees; // or NULL
    Selection *asked;      // or NULL
    WeightUnit asked_unit;
    Job *job;
    char *failure; // why there is no answer, or NULL
} CallTreeSource;

typedef struct {
    const CallTreeNode *node;
    int x, width; // in cells, from the left of the flame graph
} FlameBox;

typedef struct {
    const CallTreeNode *zoomed; // fills the width; NULL for the root
    uint32_t top_depth;         // of the nodes in the first row
    GArray *boxes;              // FlameBox, as last drawn: by depth, then from left to right
    Rect area;
} Flame;

typedef struct {
    Shell *shell;
    ContextLayout layout;
    bool shows_only_selected;
    CallTreeSource whole, selected;   // without and with the selection's contexts
    TreeCursor *top_down, *bottom_up; // NULL before the first answer
    // These find the shown nodes in `selected`. NULL unless that is only a part of what is shown.
    TreeMatcher *top_down_shares, *bottom_up_shares;
    Flame flame;
    bool must_reveal_selected; // the cursor goes to a marked node once `selected` is counted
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
// The same node in the tree of the selected contexts. NULL if they have no share in it, or if no shares are
// shown.
const CallTreeNode *contexts_selected_part(const Contexts *view, const CallTreeNode *node);
// The pattern in the selection that stands for the node's stack, or top-down also for its name. NULL if there
// is none.
const char *contexts_mark_of(const Contexts *view, const CallTreeNode *node);
bool contexts_is_marked(const Contexts *view, const CallTreeNode *node);
