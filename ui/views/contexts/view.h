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
    Outline *top_down, *bottom_up;
    Notes *notes;
} Outlines;

// An outline, as it is asked for and as it was last answered.
typedef struct {
    Outlines *outlines; // or NULL
    Selection *asked;   // or NULL
    Job *job;
    char *failure; // or NULL
} OutlineSource;

typedef struct {
    const OutlineNode *node;
    int x, width;
} FlameBox;

typedef struct {
    const OutlineNode *zoomed; // fills the width; NULL for the root
    uint32_t top_depth;
    GArray *boxes; // FlameBox, as last drawn: by depth, then from left to right
    Rect area;
} Flame;

typedef struct {
    Shell *shell;
    ContextLayout layout;
    bool shows_only_selected;
    OutlineSource whole, selected;             // without and with the selection's contexts
    Browser *top_down, *bottom_up;             // NULL before the first answer
    Twins *top_down_shares, *bottom_up_shares; // into `selected`, if that is only a part of what is shown
    Flame flame;
    bool must_reveal_selected;
} Contexts;

static inline Browser *contexts_browser(const Contexts *view)
{
    return view->layout == LAYOUT_BOTTOM_UP ? view->bottom_up : view->top_down;
}

// NULL if there is nothing to show.
static inline const OutlineNode *contexts_current(const Contexts *view)
{
    return view->top_down ? browser_current(contexts_browser(view)) : NULL;
}

const OutlineSource *contexts_shown(const Contexts *view);
// The node as the selected contexts leave it. NULL if they leave nothing, or if no share is to be shown.
const OutlineNode *contexts_selected_part(const Contexts *view, const OutlineNode *node);
bool contexts_is_marked(const Contexts *view, const OutlineNode *node);

void contexts_draw(void *data, Rect area);

// Scrolls to the cursor. If that has no box, zooms to its caller, or else to itself.
void flame_lay_out(Contexts *view, Rect area);
void flame_draw(const Contexts *view);
bool flame_act(Contexts *view, Action action);
bool flame_mouse(Contexts *view, const Mouse *mouse);
