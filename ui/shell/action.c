#include "ui/shell/action.h"

#include <glib.h>
#include <string.h>

static const Binding bindings[] = {
    {VIEW_THREADS, ACTION_OPEN, "Enter", "flow", "Open the thread or execution in Flow"},
    {VIEW_THREADS, ACTION_SELECT, "Space", "select", "Select or deselect the thread, CPU or execution"},
    {VIEW_THREADS, ACTION_LEFT, "Left h", "time", "Move the time cursor back"},
    {VIEW_THREADS, ACTION_RIGHT, "Right l", "time", "Move the time cursor on"},
    {VIEW_THREADS, ACTION_SELECT_RANGE, "r", "range", "Start a time range at the cursor, or end it"},
    {VIEW_THREADS, ACTION_ZOOM_IN, "+ =", "zoom", "Zoom in on the time cursor"},
    {VIEW_THREADS, ACTION_ZOOM_OUT, "- _", "zoom", "Zoom out"},
    {VIEW_THREADS, ACTION_SHOW_STACKS, "w", "waker",
     "Show every thread at the end of this wait, or the longest"},
    {VIEW_THREADS, ACTION_NEXT_MODE, "v", "lanes", "Show lanes by thread or by CPU"},

    {VIEW_THREADS, ACTION_PAN_LEFT, "H <", "pan", "Pan back"},
    {VIEW_THREADS, ACTION_PAN_RIGHT, "L >", "pan", "Pan on"},
    {VIEW_THREADS, ACTION_PREVIOUS_EXECUTION, "[", "execution", "Go to the lane's previous execution"},
    {VIEW_THREADS, ACTION_NEXT_EXECUTION, "]", "execution", "Go to the lane's next execution"},
    {VIEW_THREADS, ACTION_NEXT_PANE, "Tab", "pane", "Move between the lanes and the list"},
    {VIEW_THREADS, ACTION_NEXT_ITEM_KIND, "s", "switches", "Show samples, or executions"},
    {VIEW_THREADS, ACTION_ZOOM_FIT, "0", NULL, "Zoom to the selected time, or to the whole trace"},
    {VIEW_THREADS, ACTION_TYPE_RANGE, "R", NULL, "Type a time range"},
    {VIEW_THREADS, ACTION_GO_TO_TIME, "t", NULL, "Go to a time"},
    {VIEW_THREADS, ACTION_ALL_TASKS, "a", NULL, "Show or hide the tasks that were not traced"},

    {VIEW_FLOW, ACTION_UP, "Up k", "step", "Step back, into calls"},
    {VIEW_FLOW, ACTION_DOWN, "Down j", "step", "Step on, into calls"},
    {VIEW_FLOW, ACTION_STEP_OVER, "o", "over", "Step on, over calls"},
    {VIEW_FLOW, ACTION_STEP_BACK_OVER, "O", "over", "Step back, over calls"},
    {VIEW_FLOW, ACTION_STEP_OUT, "u", "out", "Go on to where the function returns"},
    {VIEW_FLOW, ACTION_STEP_BACK_OUT, "U", "out", "Go back to where the function was called"},
    {VIEW_FLOW, ACTION_OPEN, "Enter", "open", "Unfold a loop; in the stack, go back to the frame's call"},
    {VIEW_FLOW, ACTION_NEXT_MODE, "v", "detail", "Show instructions, source lines or calls"},
    {VIEW_FLOW, ACTION_LAST, "End G", "last", "Go to the thread's last instruction or sample"},
    {VIEW_FLOW, ACTION_FIRST, "Home g", NULL, "Go to its first"},
    {VIEW_FLOW, ACTION_PREVIOUS_EXECUTION, "[", "previous/next", "Go to the previous execution or sample"},
    {VIEW_FLOW, ACTION_NEXT_EXECUTION, "]", "previous/next", "Go to the next execution or sample"},
    {VIEW_FLOW, ACTION_SEARCH, "/", NULL, "Find a function, FILE:LINE, address, gap or interrupt"},
    {VIEW_FLOW, ACTION_SEARCH_NEXT, "n", NULL, "Find the same again, later"},
    {VIEW_FLOW, ACTION_SEARCH_PREVIOUS, "N", NULL, "Find the same again, earlier"},
    {VIEW_FLOW, ACTION_NEXT_PANE, "Tab", "stack", "Choose a frame in the stack to see its source"},
    {VIEW_FLOW, ACTION_PREVIOUS_THREAD, "{", "thread", "Go to the previous thread, at the same time"},
    {VIEW_FLOW, ACTION_NEXT_THREAD, "}", "thread", "Go to the next thread, at the same time"},
    {VIEW_FLOW, ACTION_SELECT, "Space", "context", "Select or deselect the context at the cursor"},
    {VIEW_FLOW, ACTION_SELECT_CALL, "s", "this call", "Select this one call, from its start to its return"},
    {VIEW_FLOW, ACTION_SELECT_RANGE, "r", "range", "Start selecting at the cursor, or end there"},
    {VIEW_FLOW, ACTION_GO_TO_TIME, "t", "time", "Go to a time"},
    {VIEW_FLOW, ACTION_NEXT_GAP, "p", NULL, "Go to the next gap"},
    {VIEW_FLOW, ACTION_PREVIOUS_GAP, "P", NULL, "Go to the previous gap"},
    {VIEW_FLOW, ACTION_SET_MARK, "m", NULL, "Set a mark, named by the next key"},
    {VIEW_FLOW, ACTION_GO_TO_MARK, "'", NULL, "Go to a mark; with ' again, to before the last jump"},
    {VIEW_FLOW, ACTION_FOLD_LOOPS, "f", NULL, "List all loops in full, or fold them"},
    {VIEW_FLOW, ACTION_LEFT, "Left h", NULL, "Scroll long lines back"},
    {VIEW_FLOW, ACTION_RIGHT, "Right l", NULL, "Scroll long lines sideways"},
    {VIEW_FLOW, ACTION_WIDEN, "w", NULL, "Give the flow or the stack the whole width, or share it"},

    {VIEW_CONTEXTS, ACTION_SELECT, "Space", "mark", "Mark the context for the selection, or unmark it"},
    {VIEW_CONTEXTS, ACTION_NEXT_MODE, "v", "layout", "Show top-down, bottom-up or the flame graph"},
    {VIEW_CONTEXTS, ACTION_PREVIOUS_CHANGE, "[", "change", "In a diff, go to the next larger change"},
    {VIEW_CONTEXTS, ACTION_NEXT_CHANGE, "]", "change", "In a diff, go to the next smaller change"},
    {VIEW_CONTEXTS, ACTION_NEXT_MEASURE, "m", "measure",
     "Weigh by instructions, or by time on or off the CPU"},
    {VIEW_CONTEXTS, ACTION_FILTER, "f", "filter",
     "Select the stacks that contain a name, and show only them"},
    {VIEW_CONTEXTS, ACTION_OPEN, "Enter", "open", "Expand or collapse; in the flame graph, zoom in"},
    {VIEW_CONTEXTS, ACTION_ONLY_SELECTED, "s", "selected", "Show only the selected contexts, or all"},
    {VIEW_CONTEXTS, ACTION_OPEN_COUNTERS, "p", "counters", "Open the function in Counters"},
    {VIEW_CONTEXTS, ACTION_OPEN_CALLS, "d", "calls", "Open the function in Calls"},
    {VIEW_CONTEXTS, ACTION_LEFT, "Left h", NULL, "Collapse, or go to the parent"},
    {VIEW_CONTEXTS, ACTION_RIGHT, "Right l", NULL, "Expand, or go to the first child"},
    {VIEW_CONTEXTS, ACTION_EXPAND_ALL, "+ = *", "all", "Expand everything below the cursor"},
    {VIEW_CONTEXTS, ACTION_COLLAPSE_ALL, "- _", "all", "Collapse everything below the cursor"},

    {VIEW_COUNTERS, ACTION_OPEN, "Enter", "open",
     "Open the function, a counter's contexts, or a hit in Flow"},
    {VIEW_COUNTERS, ACTION_BACK, "Esc Backspace", "back", "Go back to the code, then to the functions"},
    {VIEW_COUNTERS, ACTION_SELECT, "Space", "only this", "In the list of contexts, count only in this one"},
    {VIEW_COUNTERS, ACTION_PREVIOUS_CONTEXT, "[", "context", "Count in the function's previous context"},
    {VIEW_COUNTERS, ACTION_NEXT_CONTEXT, "]", "context", "Count in its next context"},
    {VIEW_COUNTERS, ACTION_ALL_CONTEXTS, "a", "all", "Count in all selected contexts"},
    {VIEW_COUNTERS, ACTION_NEXT_PANE, "Tab", "pane", "Move between the instructions and the source"},
    {VIEW_COUNTERS, ACTION_RIGHT, "Right l", "follow", "Follow the branch or call"},
    {VIEW_COUNTERS, ACTION_HOTTEST, "H", "hottest", "Go to the instruction that ran most"},
    {VIEW_COUNTERS, ACTION_CHOOSE_BINARY, "b", "binary", "Choose the binary"},

    {VIEW_CALLS, ACTION_OPEN, "Enter", "open",
     "List the slowest calls; compare one; see a row of that in Flow"},
    {VIEW_CALLS, ACTION_COMPARE, "d", "compare", "Compare the call, or the slowest, with a typical one"},
    {VIEW_CALLS, ACTION_OPEN_TIMELINE, "t", "timeline", "Open the call, or the slowest, in Timeline"},
    {VIEW_CALLS, ACTION_SHOW_STACKS, "w", "waker", "Show every thread at the end of the call's longest wait"},
    {VIEW_CALLS, ACTION_OPEN_FLOW, "f", "flow", "Open the call, or the slowest, in Flow"},
    {VIEW_CALLS, ACTION_SELECT, "Space", "select", "Select or deselect the function or the call"},
    {VIEW_CALLS, ACTION_BACK, "Esc Backspace", "back", "Go back"},
    {VIEW_CALLS, ACTION_SET_BASELINE, "b", "baseline",
     "Compare other calls with this one, or with a typical one again"},
    {VIEW_CALLS, ACTION_SORT, "s", "sort", "Choose the order of the functions"},
    {VIEW_CALLS, ACTION_NEXT_MODE, "v", "measure", "Measure elapsed time, time on the CPU or instructions"},
    {VIEW_CALLS, ACTION_NEXT_PANE, "Tab", "pane", "Move between the callees and the blocks"},

    {VIEW_INFO, ACTION_UP, "Up k", "move", "Move up"},
    {VIEW_INFO, ACTION_DOWN, "Down j", "move", "Move down"},
    {VIEW_INFO, ACTION_OPEN, "Enter", "details", "Show or hide where a binary was looked for"},

    {VIEW_TIMELINE, ACTION_LEFT, "Left h", "call", "Go to the previous call of this depth"},
    {VIEW_TIMELINE, ACTION_RIGHT, "Right l", "call", "Go to the next call of this depth"},
    {VIEW_TIMELINE, ACTION_UP, "Up k", "depth", "Go to the caller"},
    {VIEW_TIMELINE, ACTION_DOWN, "Down j", "depth", "Go to the longest callee"},
    {VIEW_TIMELINE, ACTION_OPEN, "Enter", "zoom", "Zoom to the call"},
    {VIEW_TIMELINE, ACTION_OPEN_FLOW, "f", "flow", "Open the call in Flow"},
    {VIEW_TIMELINE, ACTION_SHOW_STACKS, "w", "waker",
     "Show every thread at the end of the longest wait here"},
    {VIEW_TIMELINE, ACTION_COMPARE, "d", "compare", "Compare the call with a typical one"},
    {VIEW_TIMELINE, ACTION_ZOOM_IN, "+ =", "zoom", "Zoom in on the cursor"},
    {VIEW_TIMELINE, ACTION_ZOOM_OUT, "- _", "zoom", "Zoom out"},
    {VIEW_TIMELINE, ACTION_SELECT, "Space", "select", "Select or deselect the call"},
    {VIEW_TIMELINE, ACTION_SET_BASELINE, "b", "baseline",
     "Compare other calls with this one, or with a typical one again"},
    {VIEW_TIMELINE, ACTION_PREVIOUS_THREAD, "{", "thread", "Go to the previous thread, at the same time"},
    {VIEW_TIMELINE, ACTION_NEXT_THREAD, "} Tab", "thread", "Go to the next thread, at the same time"},
    {VIEW_TIMELINE, ACTION_NEXT_MODE, "v", "one/all", "Show only this thread, or all"},
    {VIEW_TIMELINE, ACTION_PAN_LEFT, "H <", "pan", "Pan back"},
    {VIEW_TIMELINE, ACTION_PAN_RIGHT, "L >", "pan", "Pan on"},
    {VIEW_TIMELINE, ACTION_BACK, "Esc Backspace", NULL, "Zoom back out, or else go back"},
    {VIEW_TIMELINE, ACTION_FIRST, "Home g", NULL, "Go to the outermost caller"},
    {VIEW_TIMELINE, ACTION_LAST, "End G", NULL, "Follow the longest callees to the end"},
    {VIEW_TIMELINE, ACTION_ZOOM_FIT, "0", NULL, "Zoom to the whole trace, and from there to the selection"},
    {VIEW_TIMELINE, ACTION_GO_TO_TIME, "t", NULL, "Go to a time"},

    {STACKS_DIALOG, ACTION_OPEN, "Enter", "timeline", "Open the thread in Timeline"},
    {STACKS_DIALOG, ACTION_OPEN_FLOW, "f", "flow", "Open the thread in Flow"},
    {STACKS_DIALOG, ACTION_BACK, "Esc q w", "close", "Close the dialog"},
    {STACKS_DIALOG, ACTION_PREVIOUS_THREAD, "{", "thread", "Go to the previous thread"},
    {STACKS_DIALOG, ACTION_NEXT_THREAD, "} Tab", "thread", "Go to the next thread"},
    {STACKS_DIALOG, ACTION_NEXT_MODE, "v", "all frames",
     "Show all frames, also those inside libraries, or a few"},

    {EXPORT_DIALOG, ACTION_OPEN, "Enter", "write", "Write the file"},
    {EXPORT_DIALOG, ACTION_UP, "Up k", "format", "Choose the format above"},
    {EXPORT_DIALOG, ACTION_DOWN, "Down j", "format", "Choose the format below"},
    {EXPORT_DIALOG, ACTION_NAME_FILE, "f", "file", "Name the file"},
    {EXPORT_DIALOG, ACTION_NEXT_MODE, "v", "layout", "Choose the layout of a compiler profile"},
    {EXPORT_DIALOG, ACTION_MERGE_COLD, "c", "cold",
     "Merge the cold contexts of an LLVM profile, or keep them"},
    {EXPORT_DIALOG, ACTION_NAME_TARGET, "t", "target", "Name the binary that a compiler profile describes"},
    {EXPORT_DIALOG, ACTION_INFER_TAIL_CALLS, "i", NULL, "Infer tail calls in a compiler profile, or do not"},
    {EXPORT_DIALOG, ACTION_BACK, "Esc q", "cancel", "Close the dialog"},

    {EVERY_VIEW, ACTION_SHOW_VIEW + VIEW_THREADS, "1", NULL, "Threads: who ran where and when"},
    {EVERY_VIEW, ACTION_SHOW_VIEW + VIEW_FLOW, "2", NULL, "Flow: what ran, and how it got there"},
    {EVERY_VIEW, ACTION_SHOW_VIEW + VIEW_CONTEXTS, "3", NULL, "Contexts: where the work went"},
    {EVERY_VIEW, ACTION_SHOW_VIEW + VIEW_COUNTERS, "4", NULL, "Counters: how often each block ran"},
    {EVERY_VIEW, ACTION_SHOW_VIEW + VIEW_CALLS, "5", NULL, "Calls: which call was slow, and why"},
    {EVERY_VIEW, ACTION_SHOW_VIEW + VIEW_INFO, "6", NULL, "Info: what is missing, and how to fix it"},
    {EVERY_VIEW, ACTION_SHOW_VIEW + VIEW_TIMELINE, "7", NULL,
     "Timeline: what was called, in order, and for how long"},
    {EVERY_VIEW, ACTION_UP, "Up k", NULL, "Move up"},
    {EVERY_VIEW, ACTION_DOWN, "Down j", NULL, "Move down"},
    {EVERY_VIEW, ACTION_LEFT, "Left h", NULL, "Move left"},
    {EVERY_VIEW, ACTION_RIGHT, "Right l", NULL, "Move right"},
    {EVERY_VIEW, ACTION_PAGE_UP, "PgUp Ctrl-B", NULL, "Move a page up"},
    {EVERY_VIEW, ACTION_PAGE_DOWN, "PgDn Ctrl-F", NULL, "Move a page down"},
    {EVERY_VIEW, ACTION_HALF_PAGE_UP, "Ctrl-U", NULL, "Move half a page up"},
    {EVERY_VIEW, ACTION_HALF_PAGE_DOWN, "Ctrl-D", NULL, "Move half a page down"},
    {EVERY_VIEW, ACTION_FIRST, "Home g", NULL, "Go to the first row"},
    {EVERY_VIEW, ACTION_LAST, "End G", NULL, "Go to the last row"},
    {EVERY_VIEW, ACTION_OPEN, "Enter", NULL, "Open what is under the cursor"},
    {EVERY_VIEW, ACTION_BACK, "Esc Backspace", "back", "Go back"},
    {EVERY_VIEW, ACTION_SEARCH, "/", "search", "Search"},
    {EVERY_VIEW, ACTION_SEARCH_NEXT, "n", NULL, "Go to the next match"},
    {EVERY_VIEW, ACTION_SEARCH_PREVIOUS, "N", NULL, "Go to the previous match"},
    {EVERY_VIEW, ACTION_CLEAR_SELECTION, "c", "clear", "Clear the selection, or a part of it"},
    {EVERY_VIEW, ACTION_CHOOSE_EVENT, "e", NULL, "Choose the event to look at"},
    {EVERY_VIEW, ACTION_HIDE_SYSTEM, "J", NULL, "Just my code: hide or show system libraries and the kernel"},
    {EVERY_VIEW, ACTION_EXPORT, "x", "export", "Export the selection"},
    {EVERY_VIEW, ACTION_HELP, "? F1", "help", "Show the keys"},
    {EVERY_VIEW, ACTION_REDRAW, "Ctrl-L", NULL, "Redraw the screen, and resume cancelled work"},
    {EVERY_VIEW, ACTION_SUSPEND, "Ctrl-Z", NULL, "Suspend"},
    {EVERY_VIEW, ACTION_INTERRUPT, "Ctrl-C", NULL, "Cancel the work in progress, or else quit"},
    {EVERY_VIEW, ACTION_QUIT, "q", "quit", "Quit"},
};

const Binding *action_bindings(size_t *count)
{
    *count = G_N_ELEMENTS(bindings);
    return bindings;
}

static Action find_action(ViewId view, const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++) {
        if (bindings[i].view != view)
            continue;

        g_auto(GStrv) keys = g_strsplit(bindings[i].keys, " ", -1);
        if (g_strv_contains((const char *const *)keys, key))
            return bindings[i].action;
    }
    return ACTION_NONE;
}

Action action_for_key(ViewId view, const char *key)
{
    Action action = find_action(view, key);
    return action != ACTION_NONE ? action : find_action(EVERY_VIEW, key);
}

static const Binding *find_binding(ViewId view, Action action)
{
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++)
        if (bindings[i].view == view && bindings[i].action == action)
            return &bindings[i];
    return NULL;
}

KeyLabel action_key(ViewId view, Action action)
{
    const Binding *binding = find_binding(view, action);
    if (!binding)
        binding = find_binding(EVERY_VIEW, action);
    g_assert(binding);

    KeyLabel label;
    g_snprintf(label.text, sizeof label.text, "%.*s", (int)strcspn(binding->keys, " "), binding->keys);
    return label;
}

KeyLabel action_view_key(ViewId view)
{
    return action_key(EVERY_VIEW, ACTION_SHOW_VIEW + view);
}

const char *action_view_name(ViewId view)
{
    static const char *const names[] = {
        [VIEW_THREADS] = "Threads",   [VIEW_FLOW] = "Flow",
        [VIEW_CONTEXTS] = "Contexts", [VIEW_COUNTERS] = "Counters",
        [VIEW_CALLS] = "Calls",       [VIEW_INFO] = "Info",
        [VIEW_TIMELINE] = "Timeline", [STACKS_DIALOG] = "Every thread",
        [EXPORT_DIALOG] = "Export",   [EVERY_VIEW] = "Every view",
    };
    return names[view];
}
