// Keys become named actions, and views see only actions. One table of bindings, in action.c, feeds dispatch,
// the help screen, the hint bar and the man page.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    VIEW_THREADS,
    VIEW_FLOW,
    VIEW_CONTEXTS,
    VIEW_COUNTERS,
    VIEW_CALLS,
    VIEW_INFO,
    VIEW_TIMELINE,
    VIEW_COUNT,
    // Bindings have these scopes too.
    EXPORT_DIALOG = VIEW_COUNT,
    STACKS_DIALOG,
    EVERY_VIEW,
} ViewId;

typedef enum {
    ACTION_NONE,

    // The shell's own.
    ACTION_SHOW_VIEW, // add a ViewId
    ACTION_SHOW_LAST_VIEW = ACTION_SHOW_VIEW + VIEW_COUNT - 1,
    ACTION_SEARCH,
    ACTION_SEARCH_NEXT,
    ACTION_SEARCH_PREVIOUS,
    ACTION_CLEAR_SELECTION,
    ACTION_CHOOSE_EVENT,
    ACTION_HIDE_SYSTEM,
    ACTION_EXPORT,
    ACTION_HELP,
    ACTION_REDRAW,
    ACTION_SUSPEND,
    ACTION_INTERRUPT,
    ACTION_QUIT,

    // For any view.
    FIRST_VIEW_ACTION,
    ACTION_UP = FIRST_VIEW_ACTION,
    ACTION_DOWN,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_HALF_PAGE_UP,
    ACTION_HALF_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_OPEN,
    ACTION_BACK, // if the view declines it, the shell returns to the view that led here
    ACTION_NEXT_PANE,
    ACTION_SELECT,
    ACTION_NEXT_MODE,
    ACTION_GO_TO_TIME,
    ACTION_NEXT_EXECUTION,
    ACTION_PREVIOUS_EXECUTION,
    ACTION_FILTER,
    ACTION_SORT,
    ACTION_OPEN_TIMELINE,
    ACTION_SHOW_STACKS,

    // Threads
    ACTION_ZOOM_IN,
    ACTION_ZOOM_OUT,
    ACTION_ZOOM_FIT,
    ACTION_PAN_LEFT,
    ACTION_PAN_RIGHT,
    ACTION_SELECT_RANGE,
    ACTION_TYPE_RANGE,
    ACTION_ALL_TASKS,
    ACTION_NEXT_ITEM_KIND,

    // Flow
    ACTION_STEP_OVER,
    ACTION_STEP_BACK_OVER,
    ACTION_STEP_OUT,
    ACTION_STEP_BACK_OUT,
    ACTION_NEXT_THREAD,
    ACTION_PREVIOUS_THREAD,
    ACTION_NEXT_GAP,
    ACTION_PREVIOUS_GAP,
    ACTION_FOLD_LOOPS,
    ACTION_SET_MARK,
    ACTION_GO_TO_MARK,
    ACTION_SELECT_CALL,
    ACTION_WIDEN,

    // Contexts
    ACTION_EXPAND_ALL,
    ACTION_COLLAPSE_ALL,
    ACTION_OPEN_COUNTERS,
    ACTION_OPEN_CALLS,
    ACTION_ONLY_SELECTED,
    ACTION_NEXT_MEASURE,
    ACTION_NEXT_CHANGE,
    ACTION_PREVIOUS_CHANGE,

    // Counters
    ACTION_NEXT_CONTEXT,
    ACTION_PREVIOUS_CONTEXT,
    ACTION_ALL_CONTEXTS,
    ACTION_CHOOSE_BINARY,
    ACTION_HOTTEST,

    // Calls
    ACTION_COMPARE,
    ACTION_SET_BASELINE,
    ACTION_OPEN_FLOW,

    // Export
    ACTION_NAME_FILE,
    ACTION_NAME_TARGET,
    ACTION_INFER_TAIL_CALLS,
    ACTION_MERGE_COLD,
} Action;

static inline bool action_searches(Action action)
{
    return action == ACTION_SEARCH || action == ACTION_SEARCH_NEXT || action == ACTION_SEARCH_PREVIOUS;
}

// A view's own binding takes precedence over one for every view, so a view can describe a common action in
// its own words.
typedef struct {
    ViewId view;
    Action action;
    const char *keys; // names with spaces between them, such as "Down j Ctrl-N"
    const char *hint; // a word for the hint bar, or NULL. Neighbours with the same word share one hint.
    const char *help;
} Binding;

// All bindings. A view's hints appear in this order, and a narrow screen drops the last ones.
const Binding *action_bindings(size_t *count);

// ACTION_NONE if the key means nothing in the view.
Action action_for_key(ViewId view, const char *key);

// The name of a key. It is a value: use `action_key(...).text` within one expression.
typedef struct {
    char text[16];
} KeyLabel;

// The first key that is bound to the action in the view, or else in every view, for use in messages. The
// action must have one.
KeyLabel action_key(ViewId view, Action action);
// The key that shows a view.
KeyLabel action_view_key(ViewId view);

const char *action_view_name(ViewId view);
