// The Contexts view. It shows the selected threads and time with all their contexts, so that more contexts
// can be marked, and colours the share of each node that the marked contexts take.
#include "model/contexts/count_time.h"
#include "model/session/context_pattern.h"
#include "model/text/quantity.h"
#include "ui/views/contexts/changes.h"
#include "ui/views/contexts/draw.h"
#include "ui/views/contexts/flame.h"
#include "ui/views/text/advice.h"

// Each name becomes a --context option in the export dialog's command line.
#define MOST_FILTERED_NAMES 200

static void call_trees_free(CallTrees *call_trees)
{
    if (!call_trees)
        return;

    tree_matcher_free(call_trees->in_old_bottom_up);
    tree_matcher_free(call_trees->in_old_top_down);
    call_tree_free(call_trees->old_bottom_up);
    call_tree_free(call_trees->old_top_down);
    call_tree_free(call_trees->bottom_up);
    call_tree_free(call_trees->top_down);
    selection_free(call_trees->selection);
    notes_free(call_trees->notes);
    g_free(call_trees);
}

static void replace_tree_cursor(TreeCursor **tree_cursor, CallTree *call_tree, bool is_bottom_up)
{
    TreeCursor *previous = *tree_cursor;
    if (previous && previous->call_tree == call_tree)
        return;

    *tree_cursor = call_tree ? tree_cursor_new(call_tree, is_bottom_up, previous) : NULL;
    tree_cursor_free(previous);
}

static void reveal_first_marked(Contexts *view)
{
    CallTree *call_tree = contexts_tree_cursor(view)->call_tree;
    const CallTreeNode *node = call_tree_next(call_tree, call_tree_root(call_tree), true);
    // Top-down, every node that is shown leads to a marked context, so the heaviest path meets one.
    while (node && !contexts_is_marked(view, node))
        node = call_tree_next(call_tree, node, view->layout != LAYOUT_BOTTOM_UP);

    if (node)
        tree_cursor_reveal(contexts_tree_cursor(view), node);
}

// Points the cursors, the zoom and the matchers at the trees that are now to be shown. Call it before freeing
// the trees that were shown, whose nodes it looks up.
static void show_call_trees(Contexts *view)
{
    const CallTrees *shown = contexts_shown(view)->call_trees, *selected = view->selected.call_trees;
    if (shown && view->flame.zoomed) {
        g_autoptr(TreeMatcher) matcher = tree_matcher_new(shown->top_down);
        view->flame.zoomed = tree_matcher_find(matcher, view->flame.zoomed);
    } else {
        view->flame.zoomed = NULL;
    }

    g_array_set_size(view->flame.boxes, 0);
    replace_tree_cursor(&view->top_down, shown ? shown->top_down : NULL, false);
    replace_tree_cursor(&view->bottom_up, shown ? shown->bottom_up : NULL, true);

    g_clear_pointer(&view->top_down_shares, tree_matcher_free);
    g_clear_pointer(&view->bottom_up_shares, tree_matcher_free);
    if (selected && selected != shown) {
        view->top_down_shares = tree_matcher_new(selected->top_down);
        view->bottom_up_shares = tree_matcher_new(selected->bottom_up);
    }
}

typedef struct {
    const Invocation *invocation;
    WeightUnit unit;
} CountRequest;

static bool collect(JobWork *work, Progress *progress, GError **error)
{
    const CountRequest *request = work->request;
    CallTrees *call_trees = g_new0(CallTrees, 1);
    work->result = call_trees;
    call_trees->selection = selection_copy(work->selection);
    call_trees->notes = notes_new();
    call_trees->unit = request->unit;

    if (request->invocation->old_session)
        changes_collect(call_trees, work->session, request->invocation, progress, error);
    else
        call_trees->top_down =
            call_tree_weigh(work->session, work->selection,
                            (CallTreeOptions){.unit = request->unit, .splits_overloads = true},
                            call_trees->notes, progress, error);
    if (!call_trees->top_down)
        return false;

    // The first level of the bottom-up tree takes a pass over the whole top-down tree, so build it here.
    call_trees->bottom_up = call_tree_invert(call_trees->top_down);
    size_t count;
    call_tree_children(call_trees->bottom_up, call_tree_root(call_trees->bottom_up), &count);
    return true;
}

static void set_call_trees(Contexts *view, CallTreeSource *source, CallTrees *call_trees)
{
    CallTrees *previous = source->call_trees;
    source->call_trees = call_trees;
    show_call_trees(view);
    call_trees_free(previous);
}

static void adopt_call_trees(Contexts *view, CallTreeSource *source, JobWork *work, const GError *error)
{
    if (!error) {
        set_call_trees(view, source, g_steal_pointer(&work->result));
        return;
    }

    source->failure = advice_on_failure(error, "counts again");
    g_clear_pointer(&source->asked, selection_free);
    set_call_trees(view, source, NULL);
}

static void adopt_whole(void *owner, JobWork *work, const GError *error)
{
    Contexts *view = owner;
    adopt_call_trees(view, &view->whole, work, error);

    // What is heavy but has not changed would hide the way to the largest change.
    if (!error && contexts_has_changes(view) && changes_go_to_next(view, NULL, FORWARDS))
        tree_cursor_close_others(contexts_tree_cursor(view));
}

static void adopt_selected(void *owner, JobWork *work, const GError *error)
{
    Contexts *view = owner;
    adopt_call_trees(view, &view->selected, work, error);

    if (!error && view->must_reveal_selected && view->top_down)
        reveal_first_marked(view);
    view->must_reveal_selected = false;
}

// Counts the selection into `source`, unless that is done or under way.
static void ask(Contexts *view, CallTreeSource *source, const Selection *selection)
{
    static const JobType whole = {.run = collect,
                                  .finish = adopt_whole,
                                  .free_request = g_free,
                                  .free_result = (GDestroyNotify)call_trees_free};
    static const JobType selected = {.run = collect,
                                     .finish = adopt_selected,
                                     .free_request = g_free,
                                     .free_result = (GDestroyNotify)call_trees_free};
    CountRequest request = {.invocation = shell_invocation(view->shell), .unit = shell_unit(view->shell)};
    if (source->asked && selection_equal(source->asked, selection) && source->asked_unit == request.unit)
        return;

    g_clear_pointer(&source->failure, g_free);
    selection_free(source->asked);
    source->asked = selection_copy(selection);
    source->asked_unit = request.unit;
    job_start_on(view->shell, selection, &source->job, source == &view->whole ? &whole : &selected, view,
                 g_memdup2(&request, sizeof request));
}

static void forget(CallTreeSource *source)
{
    job_drop(&source->job);
    g_clear_pointer(&source->asked, selection_free);
    g_clear_pointer(&source->failure, g_free);
}

static void notice(void *data, unsigned notices)
{
    Contexts *view = data;
    if (!(notices & NOTICE_SELECTION))
        return;

    g_autoptr(Selection) selection = selection_copy(shell_selection(view->shell));
    if (selection->contexts->len > 0) {
        ask(view, &view->selected, selection);
    } else {
        view->shows_only_selected = false;
        forget(&view->selected);
        set_call_trees(view, &view->selected, NULL);
    }

    // The whole tree is that of the same selection without its contexts.
    g_ptr_array_set_size(selection->contexts, 0);
    ask(view, &view->whole, selection);
}

static void *create(Shell *shell)
{
    Contexts *view = g_new0(Contexts, 1);
    view->shell = shell;
    view->flame.boxes = g_array_new(false, false, sizeof(FlameBox));
    return view;
}

static void destroy(void *data)
{
    Contexts *view = data;
    forget(&view->selected);
    forget(&view->whole);
    set_call_trees(view, &view->selected, NULL);
    set_call_trees(view, &view->whole, NULL);
    g_array_unref(view->flame.boxes);
    g_free(view);
}

static bool has_name(const CallTreeNode *node, const char *name)
{
    return g_str_equal(node->name, name) || g_str_equal(node->plain_name, name);
}

// Adds a pattern for the function with exactly that name, or else for all whose names contain the text.
static void add_matching_names(GPtrArray *patterns, CallTree *bottom_up, const char *text)
{
    size_t count;
    const CallTreeNode *const *functions = call_tree_children(bottom_up, call_tree_root(bottom_up), &count);
    bool is_exact = false;
    for (size_t i = 0; i < count; i++)
        is_exact |= has_name(functions[i], text);

    for (size_t i = 0; i < count; i++) {
        if (is_exact ? has_name(functions[i], text) : search_matches(functions[i]->name, text))
            g_ptr_array_add(patterns, context_pattern_of_names(&functions[i]->name, 1));
    }
}

static bool answer_filter(void *data, const char *text, GError **error)
{
    Contexts *view = data;
    g_autoptr(Selection) selection = selection_copy(shell_selection(view->shell));
    g_ptr_array_set_size(selection->contexts, 0);
    if (*text && view->whole.call_trees)
        add_matching_names(selection->contexts, view->whole.call_trees->bottom_up, text);

    guint count = selection->contexts->len;
    if (*text && count == 0)
        return error_fail(error, "No function that ran here has '%s' in its name", text);
    if (count > MOST_FILTERED_NAMES)
        return error_fail(error, "%s have '%s' in their names; type more of it",
                          quantity_of(count, "function").text, text);

    view->shows_only_selected = count > 0;
    view->must_reveal_selected = count > 0;
    show_call_trees(view);
    shell_select(view->shell, g_steal_pointer(&selection));
    return true;
}

static void toggle_mark(Contexts *view, const CallTreeNode *node)
{
    const char *mark = contexts_mark_of(view, node);
    g_autofree char *pattern =
        mark ? g_strdup(mark) : call_tree_pattern(contexts_tree_cursor(view)->call_tree, node);
    shell_toggle_context(view->shell, pattern);
}

static void open_function(Contexts *view, const CallTreeNode *node, ViewId target)
{
    if (node->function == NO_PLACE && node->total == 0) {
        shell_say(view->shell, "%s ran here only in the old recording", node->name);
        return;
    }
    if (node->marks & MARK_GAP) {
        shell_say(view->shell, "%s stands for frames that are not known", node->name);
        return;
    }

    g_autofree char *pattern =
        view->layout == LAYOUT_BOTTOM_UP ? NULL : call_tree_pattern(view->top_down->call_tree, node);
    Destination destination = {
        .kind = TO_FUNCTION, .function = node->function, .name = node->plain_name, .context = pattern};
    shell_go(view->shell, target, &destination);
}

static void toggle_only_selected(Contexts *view)
{
    if (shell_selection(view->shell)->contexts->len == 0) {
        shell_say(view->shell, "No context is selected. %s marks one.",
                  action_key(VIEW_CONTEXTS, ACTION_SELECT).text);
        return;
    }

    view->shows_only_selected ^= true;
    show_call_trees(view);
}

// Goes to the next measure that the recording offers, or says why it offers none.
static void choose_next_measure(Contexts *view)
{
    const Session *session = shell_session(view->shell);
    Source source;
    if (!session_source(session, shell_selection(view->shell), &source, NULL) || !source.is_pt) {
        shell_set_unit(view->shell, WEIGHT_INSTRUCTIONS);
        shell_complain(view->shell, "Samples do not show time; that needs PT");
    } else {
        WeightUnit unit = weight_next_measure(shell_unit(view->shell));
        g_autoptr(GError) error = NULL;
        if (weight_unit_is_time(unit) && !count_time_check(session, unit, &error)) {
            shell_complain(view->shell, "%s", error->message);
            unit = WEIGHT_INSTRUCTIONS;
        }
        shell_set_unit(view->shell, unit);
    }
    notice(view, NOTICE_SELECTION);
}

static bool go_to_next_change(Contexts *view, const CallTreeNode *node, Direction direction)
{
    if (!contexts_has_changes(view))
        return false;

    if (!changes_go_to_next(view, node, direction))
        shell_say(view->shell, "There is no %s change", direction == FORWARDS ? "smaller" : "larger");
    return true;
}

static bool act_on_node(Contexts *view, const CallTreeNode *node, Action action)
{
    switch (action) {
    case ACTION_SELECT:
        toggle_mark(view, node);
        return true;
    case ACTION_NEXT_CHANGE:
    case ACTION_PREVIOUS_CHANGE:
        return go_to_next_change(view, node, action == ACTION_NEXT_CHANGE ? FORWARDS : BACKWARDS);
    case ACTION_OPEN_COUNTERS:
    case ACTION_OPEN_CALLS:
        open_function(view, node, action == ACTION_OPEN_CALLS ? VIEW_CALLS : VIEW_COUNTERS);
        return true;
    default:
        if (view->layout == LAYOUT_FLAME_GRAPH)
            return flame_act(view, action);
        return tree_cursor_act(contexts_tree_cursor(view), action);
    }
}

static bool act(void *data, Action action)
{
    Contexts *view = data;
    if (action == ACTION_NEXT_MODE) {
        view->layout = (view->layout + 1) % CONTEXT_LAYOUTS;
        return true;
    }
    if (action == ACTION_NEXT_MEASURE) {
        choose_next_measure(view);
        return true;
    }
    if (action == ACTION_FILTER && view->whole.call_trees) {
        shell_prompt(view->shell, "Keep stacks with the name", NULL, answer_filter, view);
        return true;
    }
    if (contexts_current(view) && act_on_node(view, contexts_current(view), action))
        return true;

    if (action == ACTION_ONLY_SELECTED || (action == ACTION_BACK && view->shows_only_selected)) {
        toggle_only_selected(view);
        return true;
    }
    return false;
}

static bool offers(void *data, Action action)
{
    const Contexts *view = data;
    if (action == ACTION_ONLY_SELECTED)
        return shell_selection(view->shell)->contexts->len > 0;
    if (action == ACTION_NEXT_CHANGE || action == ACTION_PREVIOUS_CHANGE)
        return contexts_current(view) && contexts_has_changes(view);
    if (action == ACTION_NEXT_MEASURE)
        return shell_session(view->shell)->recording->streams->len > 0;
    if (action == ACTION_EXPAND_ALL || action == ACTION_COLLAPSE_ALL)
        return contexts_current(view) && view->layout != LAYOUT_FLAME_GRAPH;
    return contexts_current(view);
}

static bool take_mouse(void *data, const Mouse *mouse)
{
    Contexts *view = data;
    if (!contexts_current(view))
        return false;

    if (view->layout == LAYOUT_FLAME_GRAPH)
        return flame_mouse(view, mouse);
    return list_mouse(&contexts_tree_cursor(view)->list, mouse);
}

static bool search(void *data, const char *text, Direction direction)
{
    Contexts *view = data;
    return contexts_current(view) && tree_cursor_search(contexts_tree_cursor(view), text, direction);
}

static bool must_wait(void *data, Action action)
{
    const Contexts *view = data;
    return view->whole.job && action != ACTION_NEXT_MODE && action != ACTION_NEXT_MEASURE;
}

const ViewType contexts_view = {
    .create = create,
    .destroy = destroy,
    .draw = contexts_draw,
    .act = act,
    .notice = notice,
    .mouse = take_mouse,
    .search = search,
    .offers = offers,
    .must_wait = must_wait,
};
