#include "ui/views/contexts/view.h"

#include "model/session/context_pattern.h"
#include "model/text/quantity.h"

// Each becomes an option of the command line.
#define MOST_FILTERED_NAMES 200

static void outlines_free(Outlines *outlines)
{
    if (!outlines)
        return;
    outline_free(outlines->bottom_up);
    outline_free(outlines->top_down);
    selection_free(outlines->selection);
    notes_free(outlines->notes);
    g_free(outlines);
}

const OutlineSource *contexts_shown(const Contexts *view)
{
    return view->shows_only_selected && view->selected.outlines ? &view->selected : &view->whole;
}

const OutlineNode *contexts_selected_part(const Contexts *view, const OutlineNode *node)
{
    Twins *shares = view->layout == LAYOUT_BOTTOM_UP ? view->bottom_up_shares : view->top_down_shares;
    return shares ? twins_find(shares, node) : NULL;
}

static char *pattern_of_name(const char *name)
{
    GString *pattern = g_string_new(NULL);
    context_pattern_append_name(pattern, name);
    return g_string_free(pattern, false);
}

// The selected pattern that stands for the node, or top-down for its name. NULL if there is none.
static const char *mark_of(const Contexts *view, const OutlineNode *node)
{
    const GPtrArray *patterns = shell_selection(view->shell)->contexts;
    g_autofree char *name = pattern_of_name(node->name), *whole = NULL;
    for (guint i = 0; i < patterns->len; i++) {
        const char *pattern = patterns->pdata[i];
        if (view->layout != LAYOUT_BOTTOM_UP && strcmp(pattern, name) == 0)
            return pattern;
        // Spares spelling out a deep stack for every row.
        if (strlen(pattern) < node->depth)
            continue;
        whole = whole ? whole : outline_pattern(contexts_browser(view)->outline, node);
        if (strcmp(pattern, whole) == 0)
            return pattern;
    }
    return NULL;
}

bool contexts_is_marked(const Contexts *view, const OutlineNode *node)
{
    return mark_of(view, node);
}

static void replace_browser(Browser **browser, Outline *outline, bool is_bottom_up)
{
    Browser *previous = *browser;
    if (previous && previous->outline == outline)
        return;
    *browser = outline ? browser_new(outline, is_bottom_up, previous) : NULL;
    browser_free(previous);
}

static void reveal_first_marked(Contexts *view)
{
    Outline *outline = contexts_browser(view)->outline;
    const OutlineNode *node = outline_next(outline, outline_root(outline), true);
    // Top-down, all that is shown leads to a marked context, so the heaviest way down meets one.
    while (node && !contexts_is_marked(view, node))
        node = outline_next(outline, node, view->layout != LAYOUT_BOTTOM_UP);
    if (node)
        browser_reveal(contexts_browser(view), node);
}

// Call it before the outlines that were shown are freed.
static void show_outlines(Contexts *view)
{
    const Outlines *shown = contexts_shown(view)->outlines, *selected = view->selected.outlines;
    if (shown && view->flame.zoomed) {
        g_autoptr(Twins) twins = twins_new(shown->top_down);
        view->flame.zoomed = twins_find(twins, view->flame.zoomed);
    } else {
        view->flame.zoomed = NULL;
    }
    g_array_set_size(view->flame.boxes, 0);
    replace_browser(&view->top_down, shown ? shown->top_down : NULL, false);
    replace_browser(&view->bottom_up, shown ? shown->bottom_up : NULL, true);
    g_clear_pointer(&view->top_down_shares, twins_free);
    g_clear_pointer(&view->bottom_up_shares, twins_free);
    if (selected && selected != shown) {
        view->top_down_shares = twins_new(selected->top_down);
        view->bottom_up_shares = twins_new(selected->bottom_up);
    }
}

typedef struct {
    Session *session;
    OutlineSource *source; // only for the UI thread
    Outlines *outlines;
} OutlineWork;

static bool collect(void *data, Progress *progress, GError **error)
{
    OutlineWork *work = data;
    Outlines *outlines = work->outlines;
    outlines->top_down =
        outline_collect(work->session, outlines->selection, outlines->notes, progress, error);
    if (!outlines->top_down)
        return false;
    outlines->bottom_up = outline_invert(outlines->top_down);
    // The first level takes a pass over the whole outline, which keys must not wait for.
    size_t count;
    outline_children(outlines->bottom_up, outline_root(outlines->bottom_up), &count);
    return true;
}

static void set_outlines(Contexts *view, OutlineSource *source, Outlines *outlines)
{
    Outlines *previous = source->outlines;
    source->outlines = outlines;
    show_outlines(view);
    outlines_free(previous);
}

static void adopt(void *owner, void *data, const GError *error)
{
    Contexts *view = owner;
    OutlineWork *work = data;
    if (error) {
        work->source->failure =
            g_strdup(error->code == ERROR_CANCELLED ? "Cancelled. Ctrl-L counts again." : error->message);
        g_clear_pointer(&work->source->asked, selection_free);
    }
    set_outlines(view, work->source, error ? NULL : g_steal_pointer(&work->outlines));
    if (!error && work->source == &view->selected && view->must_reveal_selected && view->top_down)
        reveal_first_marked(view);
    view->must_reveal_selected &= work->source != &view->selected;
}

static void free_work(void *data)
{
    OutlineWork *work = data;
    outlines_free(work->outlines);
    g_free(work);
}

static void ask(Contexts *view, OutlineSource *source, const Selection *selection)
{
    static const JobType type = {collect, adopt, free_work};
    if (source->asked && selection_equal(source->asked, selection))
        return;
    g_clear_pointer(&source->failure, g_free);
    selection_free(source->asked);
    source->asked = selection_copy(selection);
    OutlineWork *work = g_new(OutlineWork, 1);
    *work = (OutlineWork){shell_session(view->shell), source, g_new0(Outlines, 1)};
    work->outlines->selection = selection_copy(selection);
    work->outlines->notes = notes_new();
    job_start(view->shell, &source->job, &type, view, work);
}

static void forget(OutlineSource *source)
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
        set_outlines(view, &view->selected, NULL);
    }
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
    set_outlines(view, &view->selected, NULL);
    set_outlines(view, &view->whole, NULL);
    g_array_unref(view->flame.boxes);
    g_free(view);
}

// Adds the function of that very name, or else all whose names hold the text.
static void add_matching_names(GPtrArray *patterns, Outline *bottom_up, const char *text)
{
    size_t count;
    const OutlineNode *const *functions = outline_children(bottom_up, outline_root(bottom_up), &count);
    bool is_exact = false;
    for (size_t i = 0; i < count; i++)
        is_exact |= strcmp(functions[i]->name, text) == 0;
    for (size_t i = 0; i < count; i++) {
        if (is_exact ? strcmp(functions[i]->name, text) == 0 : search_matches(functions[i]->name, text))
            g_ptr_array_add(patterns, pattern_of_name(functions[i]->name));
    }
}

static bool answer_filter(void *data, const char *text, GError **error)
{
    Contexts *view = data;
    g_autoptr(Selection) selection = selection_copy(shell_selection(view->shell));
    g_ptr_array_set_size(selection->contexts, 0);
    if (*text && view->whole.outlines)
        add_matching_names(selection->contexts, view->whole.outlines->bottom_up, text);
    guint count = selection->contexts->len;
    if (*text && count == 0)
        return error_fail(error, "No function that ran here has '%s' in its name", text);
    if (count > MOST_FILTERED_NAMES)
        return error_fail(error, "%s have '%s' in their names; type more of it",
                          quantity_of(count, "function").text, text);
    view->shows_only_selected = view->must_reveal_selected = count > 0;
    show_outlines(view);
    shell_select(view->shell, g_steal_pointer(&selection));
    return true;
}

static void toggle_mark(Contexts *view, const OutlineNode *node)
{
    const char *mark = mark_of(view, node);
    g_autofree char *pattern = mark ? g_strdup(mark) : outline_pattern(contexts_browser(view)->outline, node);
    shell_toggle_context(view->shell, pattern);
}

static void open_function(Contexts *view, const OutlineNode *node, ViewId target)
{
    if (node->marks & MARK_GAP) {
        shell_say(view->shell, "%s stands for frames that are not known", node->name);
        return;
    }
    g_autofree char *pattern =
        view->layout == LAYOUT_BOTTOM_UP ? NULL : outline_pattern(view->top_down->outline, node);
    Destination destination = {
        .kind = TO_FUNCTION, .function = node->function, .name = node->name, .context = pattern};
    shell_go(view->shell, target, &destination);
}

static void toggle_only_selected(Contexts *view)
{
    if (shell_selection(view->shell)->contexts->len == 0) {
        shell_say(view->shell, "No context is selected. Space marks one.");
        return;
    }
    view->shows_only_selected ^= true;
    show_outlines(view);
}

static bool act_on_node(Contexts *view, const OutlineNode *node, Action action)
{
    switch (action) {
    case ACTION_SELECT:
        toggle_mark(view, node);
        return true;
    case ACTION_OPEN_COUNTERS:
    case ACTION_OPEN_CALLS:
        open_function(view, node, action == ACTION_OPEN_CALLS ? VIEW_CALLS : VIEW_COUNTERS);
        return true;
    default:
        return view->layout == LAYOUT_FLAME_GRAPH ? flame_act(view, action)
                                                  : browser_act(contexts_browser(view), action);
    }
}

static bool act(void *data, Action action)
{
    Contexts *view = data;
    if (action == ACTION_NEXT_MODE) {
        view->layout = (view->layout + 1) % CONTEXT_LAYOUTS;
    } else if (action == ACTION_FILTER && view->whole.outlines) {
        shell_prompt(view->shell, "Keep stacks with the name", NULL, answer_filter, view);
    } else if (action == ACTION_ONLY_SELECTED) {
        toggle_only_selected(view);
    } else if (!contexts_current(view) || !act_on_node(view, contexts_current(view), action)) {
        if (action != ACTION_BACK || !view->shows_only_selected)
            return false;
        toggle_only_selected(view);
    }
    return true;
}

static bool offers(void *data, Action action)
{
    const Contexts *view = data;
    if (action == ACTION_ONLY_SELECTED)
        return shell_selection(view->shell)->contexts->len > 0;
    if (action == ACTION_EXPAND_ALL || action == ACTION_COLLAPSE_ALL)
        return contexts_current(view) && view->layout != LAYOUT_FLAME_GRAPH;
    return contexts_current(view);
}

static bool take_mouse(void *data, const Mouse *mouse)
{
    Contexts *view = data;
    if (!contexts_current(view))
        return false;
    return view->layout == LAYOUT_FLAME_GRAPH ? flame_mouse(view, mouse)
                                              : list_mouse(&contexts_browser(view)->list, mouse);
}

static bool search(void *data, const char *text, Direction direction)
{
    Contexts *view = data;
    return contexts_current(view) && browser_search(contexts_browser(view), text, direction);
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
};
