// The Calls view. It leads from the functions to one function's slowest calls, and from there to one call
// beside a typical one.
#include "decode/x86/system_call.h"
#include "model/calls/inlining.h"
#include "model/session/context_pattern.h"
#include "ui/shell/label.h"
#include "ui/views/calls/draw.h"
#include "ui/views/stacks/dialog.h"
#include "ui/views/text/advice.h"

static void show_list(Calls *view, CallsPane pane, size_t count)
{
    view->pane = pane;
    view->lists[pane] = (List){.count = count};
}

static void show_slowest(Calls *view)
{
    show_list(view, PANE_SLOWEST, calls_function(view)->slowest->len);
}

// Moves the cursor to the function with that entry and name, where NO_PLACE and NULL match any. False if the
// table has none.
static bool go_to_function(Calls *view, Place function, const char *name)
{
    for (guint i = 0; view->table && i < view->table->functions->len; i++) {
        const Latency *latency = view->table->functions->pdata[i];
        if ((function == NO_PLACE || latency->function == function) &&
            (!name || strcmp(latency->name, name) == 0)) {
            list_jump(&view->lists[PANE_FUNCTIONS], i);
            return true;
        }
    }
    return false;
}

static void free_inlining(void *inlining)
{
    inlining_clear(inlining);
    g_free(inlining);
}

// The request is the function's name.
static bool find_inlining(JobWork *work, Progress *progress, GError **error)
{
    work->result = g_new0(Inlining, 1);
    return inlining_find(work->session, work->selection, work->request, work->result, progress, error);
}

static void tell_inlining(void *owner, JobWork *work, const GError *error)
{
    Calls *view = owner;
    const Inlining *inlining = work->result;
    if (error) {
        shell_complain(view->shell, "%s", error->message);
    } else if (inlining->remark) {
        shell_say(view->shell, "%s", inlining->remark);
        if (view->pane == PANE_FUNCTIONS)
            go_to_function(view, inlining->host, NULL);
    } else {
        shell_complain(view->shell, "No function that ran here matches '%s'", (const char *)work->request);
    }
}

// A function without calls may have been inlined. This finds out, and tells the user.
static void explain_absence(Calls *view, const char *name)
{
    static const JobType type = {
        .run = find_inlining, .finish = tell_inlining, .free_request = g_free, .free_result = free_inlining};
    job_start(view->shell, &view->searching, &type, view, g_strdup(name));
}

static void compare_call(Calls *view, const Call *call);

static void go_to_wanted(Calls *view)
{
    if (view->job || !view->table || !view->wanted)
        return;

    g_autofree char *name = g_steal_pointer(&view->wanted);
    bool is_found = go_to_function(view, view->wanted_function, name);
    if (view->compares_wanted && is_found && calls_call(view))
        compare_call(view, &view->wanted_call);
    else if (view->compares_wanted)
        shell_say(view->shell, "The selection has no whole call of %s to compare with", name);
    else if (!is_found)
        explain_absence(view, name);
}

// The request is a Measure.
static bool collect(JobWork *work, Progress *progress, GError **error)
{
    const Measure *measure = work->request;
    work->result = latency_collect(work->session, work->selection, *measure, progress, error);
    return work->result != NULL;
}

// The cursor stays on its function, if the new table has it.
static void adopt_table(void *owner, JobWork *work, const GError *error)
{
    Calls *view = owner;
    Place function = calls_function(view) ? calls_function(view)->function : NO_PLACE;
    bool was_in_calls = view->pane != PANE_FUNCTIONS;

    job_drop(&view->comparing);
    latency_table_free(view->table);
    view->table = g_steal_pointer(&work->result);
    view->pane = PANE_FUNCTIONS;
    view->lists[PANE_FUNCTIONS].cursor = 0;
    list_set_count(&view->lists[PANE_FUNCTIONS], error ? 0 : view->table->functions->len);

    if (error) {
        view->failure = advice_on_failure(error, "times the calls again");
        g_clear_pointer(&view->asked, selection_free);
        return;
    }

    latency_sort(view->table, view->order);
    bool is_found = function != NO_PLACE && go_to_function(view, function, NULL);
    if (is_found && was_in_calls && calls_call(view))
        show_slowest(view);
    go_to_wanted(view);
}

// Starts timing the calls in the selection.
static void ask(Calls *view)
{
    static const JobType type = {
        .run = collect,
        .finish = adopt_table,
        .free_request = g_free,
        .free_result = (GDestroyNotify)latency_table_free,
    };

    g_clear_pointer(&view->failure, g_free);
    selection_free(view->asked);
    view->asked = selection_copy(shell_selection(view->shell));
    job_start(view->shell, &view->job, &type, view, g_memdup2(&view->measure, sizeof view->measure));
}

static void copy_positions(Selection *into, const Selection *from)
{
    into->has_from = from->has_from;
    into->has_to = from->has_to;
    into->from = from->from;
    into->to = from->to;
}

// Times the calls again if the selection has changed. Selecting one of the listed calls does not count as a
// change, so that the other calls stay in sight.
static void follow_selection(Calls *view)
{
    g_autoptr(Selection) selection = selection_copy(shell_selection(view->shell));
    const Latency *function = view->pane != PANE_FUNCTIONS && view->asked ? calls_function(view) : NULL;
    for (guint i = 0; function && i < function->slowest->len; i++)
        if (calls_is_selected(view, &g_array_index(function->slowest, Call, i)))
            copy_positions(selection, view->asked);

    if (!view->asked || !selection_equal(view->asked, selection))
        ask(view);
}

static void notice(void *view, unsigned notices)
{
    if (notices & NOTICE_SELECTION)
        follow_selection(view);
}

typedef struct {
    Call call, typical;
    Measure measure;
} ComparisonRequest;

static bool compare(JobWork *work, Progress *progress, GError **error)
{
    const ComparisonRequest *request = work->request;
    work->result = comparison_new(work->session, work->selection, &request->call, &request->typical,
                                  request->measure, progress, error);
    return work->result != NULL;
}

// Follows the callee that grew most, for as long as that explains most of its caller's growth. The rows are
// depth first, and each level is sorted by growth, so that callee is always the next row.
static size_t find_culprit(const Comparison *comparison, Measure measure)
{
    const CalleeRow *rows = (const CalleeRow *)comparison->callees->data;
    size_t row = 0;
    for (; row + 1 < comparison->callees->len && rows[row + 1].depth > rows[row].depth; row++) {
        int64_t growth = cost_growth(rows[row + 1].costs, measure);
        if (growth <= 0 || growth < cost_growth(rows[row].costs, measure) / 2)
            break;

        // A callee that the typical call never reached is the cause; what it called is only detail.
        if (rows[row + 1].costs[SIDE_TYPICAL].instructions == 0)
            return row + 1;
    }
    return row;
}

static void adopt_comparison(void *owner, JobWork *work, const GError *error)
{
    Calls *view = owner;
    if (error) {
        shell_complain(view->shell, "%s", error->message);
        return;
    }

    comparison_free(view->comparison);
    view->comparison = g_steal_pointer(&work->result);
    show_list(view, PANE_BLOCKS, view->comparison->blocks->len);
    show_list(view, PANE_CALLEES, view->comparison->callees->len);
    view->lists[PANE_CALLEES].cursor = find_culprit(view->comparison, view->table->measure);
}

// Compares any call of the current function with the baseline.
static void compare_call(Calls *view, const Call *call)
{
    static const JobType type = {
        .run = compare,
        .finish = adopt_comparison,
        .free_request = g_free,
        .free_result = (GDestroyNotify)comparison_free,
    };
    if (view->pane == PANE_FUNCTIONS)
        show_slowest(view);

    ComparisonRequest request = {
        .call = *call, .typical = *calls_baseline(view), .measure = view->table->measure};
    job_start(view->shell, &view->comparing, &type, view, g_memdup2(&request, sizeof request));
}

static void start_comparison(Calls *view)
{
    compare_call(view, calls_call(view));
}

static void open_flow(Calls *view, Position position)
{
    uint32_t thread = calls_call(view)->thread;
    shell_go(view->shell, VIEW_FLOW,
             &(Destination){.kind = TO_POSITION, .thread = thread, .position = position});
}

static void open_row(Calls *view)
{
    const List *list = &view->lists[view->pane];
    if (view->pane == PANE_FUNCTIONS) {
        show_slowest(view);
    } else if (view->pane == PANE_SLOWEST) {
        start_comparison(view);
    } else if (view->pane == PANE_BLOCKS) {
        open_flow(view, g_array_index(view->comparison->blocks, BlockRow, list->cursor).first);
    } else {
        const CalleeRow *row = &g_array_index(view->comparison->callees, CalleeRow, list->cursor);
        if (row->costs[SIDE_THIS].instructions > 0)
            open_flow(view, row->first);
        else
            shell_say(view->shell, "%s ran only in the other call", row->name);
    }
}

static void toggle_function(Calls *view)
{
    if (place_is_system_call(calls_function(view)->function)) {
        shell_say(view->shell, "A system call is no context. Select its caller, or one of its calls.");
        return;
    }
    g_autofree char *pattern = context_pattern_of_names(&calls_function(view)->label, 1);
    shell_toggle_context(view->shell, pattern);
}

static void toggle_call(Calls *view)
{
    Selection *selection = selection_copy(shell_selection(view->shell));
    if (!calls_is_selected(view, calls_call(view))) {
        call_select(calls_call(view), selection);
        shell_say(view->shell, "This call is the selection: %s shows its contexts, and %s exports it",
                  action_view_key(VIEW_CONTEXTS).text, action_key(VIEW_CALLS, ACTION_EXPORT).text);
    } else if (view->lists[PANE_SLOWEST].count > 1 && view->asked) {
        copy_positions(selection, view->asked);
    } else {
        selection->has_from = selection->has_to = false;
    }
    shell_select(view->shell, selection);
}

static void answer_order(void *data, size_t item)
{
    Calls *view = data;
    view->order = (LatencyOrder)item;
    if (!view->table)
        return;

    latency_sort(view->table, view->order);
    list_jump(&view->lists[PANE_FUNCTIONS], 0);
}

static void choose_order(Calls *view)
{
    g_auto(GStrv) items = g_new0(char *, LATENCY_ORDER_COUNT + 1);
    for (LatencyOrder order = 0; order < LATENCY_ORDER_COUNT; order++)
        items[order] = g_strdup_printf("%-8s %s", latency_order_name(order), latency_order_words(order));
    shell_menu(view->shell, "Sort by", (const char *const *)items, LATENCY_ORDER_COUNT, answer_order, view);
}

static void next_measure(Calls *view)
{
    CallClock clock = call_clock(shell_session(view->shell));
    do
        view->measure = (view->measure + 1) % MEASURE_COUNT;
    while (!call_clock_offers(clock, view->measure));
    ask(view);
}

static void go_back(Calls *view)
{
    view->pane = view->pane == PANE_SLOWEST ? PANE_FUNCTIONS : PANE_SLOWEST;
    follow_selection(view);
}

static bool offers(void *data, Action action)
{
    const Calls *view = data;
    switch (action) {
    case ACTION_BACK:
        return view->pane != PANE_FUNCTIONS;
    case ACTION_SORT:
        return view->pane == PANE_FUNCTIONS && calls_function(view);
    case ACTION_SELECT:
        return calls_function(view);
    case ACTION_NEXT_MODE:
        return view->pane <= PANE_SLOWEST && view->table && view->table->clock.timing != TIMING_NONE;
    case ACTION_NEXT_PANE:
        return view->pane >= PANE_CALLEES && view->lists[PANE_BLOCKS].count > 0;
    case ACTION_SHOW_STACKS:
        return calls_call(view) && view->table->clock.knows_off_cpu;
    case ACTION_SET_BASELINE:
        return view->pane != PANE_FUNCTIONS;
    case ACTION_COMPARE:
        return view->pane <= PANE_SLOWEST && calls_call(view);
    default:
        return calls_call(view);
    }
}

static bool act(void *data, Action action)
{
    Calls *view = data;
    // A comparison that is still being made is of the call under the cursor, which may now move.
    job_drop(&view->comparing);
    if (list_act(&view->lists[view->pane], action))
        return true;

    if (!offers(view, action)) {
        bool needs_call = action == ACTION_OPEN || action == ACTION_OPEN_FLOW || action == ACTION_COMPARE;
        if (needs_call && calls_function(view) && !calls_call(view))
            shell_say(view->shell, "No call of %s was seen from its start to its end",
                      calls_function(view)->name);
        return false;
    }

    switch (action) {
    case ACTION_OPEN:
        open_row(view);
        return true;
    case ACTION_COMPARE:
        start_comparison(view);
        return true;
    case ACTION_SET_BASELINE:
        shell_toggle_baseline(view->shell, calls_call(view));
        return true;
    case ACTION_OPEN_TIMELINE:
        shell_go(view->shell, VIEW_TIMELINE, &(Destination){.kind = TO_CALL, .call = *calls_call(view)});
        return true;
    case ACTION_SHOW_STACKS:
        stacks_dialog_open(view->shell, calls_call(view)->thread, calls_call(view)->start,
                           calls_call(view)->end);
        return true;
    case ACTION_OPEN_FLOW:
        open_flow(view, calls_call(view)->from);
        return true;
    case ACTION_SELECT:
        if (view->pane == PANE_FUNCTIONS)
            toggle_function(view);
        else
            toggle_call(view);
        return true;
    case ACTION_BACK:
        go_back(view);
        return true;
    case ACTION_SORT:
        choose_order(view);
        return true;
    case ACTION_NEXT_MODE:
        next_measure(view);
        return true;
    case ACTION_NEXT_PANE:
        view->pane = view->pane == PANE_CALLEES ? PANE_BLOCKS : PANE_CALLEES;
        return true;
    default:
        return false;
    }
}

static bool take_mouse(void *data, const Mouse *mouse)
{
    Calls *view = data;
    job_drop(&view->comparing);
    for (CallsPane pane = 0; pane < PANE_COUNT; pane++) {
        if (list_mouse(&view->lists[pane], mouse)) {
            view->pane = pane;
            follow_selection(view);
            return true;
        }
    }
    return false;
}

static bool row_matches(void *data, size_t row, const char *text)
{
    const Calls *view = data;
    if (view->pane == PANE_FUNCTIONS)
        return search_matches(((const Latency *)view->table->functions->pdata[row])->label, text);
    if (view->pane == PANE_CALLEES)
        return search_matches(g_array_index(view->comparison->callees, CalleeRow, row).label, text);
    if (view->pane == PANE_BLOCKS)
        return search_matches(g_array_index(view->comparison->blocks, BlockRow, row).name, text);

    uint32_t thread = g_array_index(calls_function(view)->slowest, Call, row).thread;
    return search_matches(label_thread(schedule_thread(shell_session(view->shell)->schedule, thread)).text,
                          text);
}

static bool search(void *data, const char *text, Direction direction)
{
    Calls *view = data;
    job_drop(&view->comparing);
    if (list_search(&view->lists[view->pane], text, direction, row_matches, view))
        return true;

    if (view->pane != PANE_FUNCTIONS || !view->table)
        return false;

    explain_absence(view, text);
    return true;
}

static void go(void *data, const Destination *destination)
{
    Calls *view = data;
    if (destination->kind != TO_FUNCTION && destination->kind != TO_CALL)
        return;

    job_drop(&view->comparing);
    view->pane = PANE_FUNCTIONS;
    follow_selection(view);

    g_free(view->wanted);
    view->compares_wanted = destination->kind == TO_CALL;
    if (view->compares_wanted) {
        view->wanted_call = destination->call;
        view->wanted_function = destination->call.function;
        view->wanted = g_strdup(image_callee_name(shell_session(view->shell)->image, view->wanted_function));
    } else {
        view->wanted_function = destination->function;
        view->wanted = g_strdup(destination->name);
    }
    go_to_wanted(view);
}

static bool must_wait(void *data, G_GNUC_UNUSED Action action)
{
    const Calls *view = data;
    return view->job || view->comparing;
}

static void *create(Shell *shell)
{
    Calls *view = g_new0(Calls, 1);
    view->shell = shell;
    view->measure = call_clock_best_measure(call_clock(shell_session(shell)));
    return view;
}

static void destroy(void *data)
{
    Calls *view = data;
    selection_free(view->asked);
    latency_table_free(view->table);
    comparison_free(view->comparison);
    g_free(view->failure);
    g_free(view->wanted);
    g_free(view);
}

const ViewType calls_view = {
    .create = create,
    .destroy = destroy,
    .draw = calls_draw,
    .act = act,
    .notice = notice,
    .mouse = take_mouse,
    .go = go,
    .search = search,
    .offers = offers,
    .must_wait = must_wait,
};
