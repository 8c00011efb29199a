// The Threads view: one lane over time for each thread or CPU, above the list of the current lane's
// executions or samples.
#include "model/open/selection_text.h"
#include "ui/views/stacks/dialog.h"
#include "ui/views/threads/draw.h"

static const Lane *current_lane(const Threads *view)
{
    return threads_lane(view, view->lane_list.cursor);
}

// False if the lane has no items.
static bool current_item(const Threads *view, LaneItem *item)
{
    if (view->item_list.count == 0)
        return false;

    *item = lane_item(view->lanes, current_lane(view), view->item_list.cursor);
    return true;
}

static void share_current_thread(Threads *view)
{
    LaneItem item;
    if (current_item(view, &item))
        shell_point_at(view->shell, VIEW_THREADS, item.thread, view->axis.cursor);
}

// Moves the list of items to the time cursor, after the lane or the time has changed.
static void list_at_time(Threads *view)
{
    const Lane *lane = current_lane(view);
    list_set_count(&view->item_list, lane ? lane->items->len : 0);
    if (lane)
        list_jump(&view->item_list,
                  threads_are_timed(view) ? lane_find(view->lanes, lane, view->axis.cursor) : 0);

    view->items_have_focus &= view->item_list.count > 0;
}

static void follow_time(Threads *view)
{
    list_at_time(view);
    share_current_thread(view);
}

// Moves to the thread and the time that another view last pointed at. A CPU's lane must have run the thread
// then.
static void follow_shell(Threads *view)
{
    view->follows_shell = !view->lanes;
    if (!view->lanes)
        return;

    uint32_t thread = shell_current_thread(view->shell);
    uint64_t time = shell_current_time(view->shell);
    if (time != NO_TIME)
        time_axis_go(&view->axis, time);

    for (size_t row = 0; row < view->lane_list.count; row++) {
        const Lane *lane = threads_lane(view, row);
        bool has_thread = lane->thread == thread;
        if (view->lanes->options.by_cpu && lane_find(view->lanes, lane, time) < lane->items->len) {
            LaneItem item = lane_item(view->lanes, lane, lane_find(view->lanes, lane, time));
            has_thread = item.thread == thread && item.start <= time;
        }
        if (has_thread)
            list_jump(&view->lane_list, row);
    }
    list_at_time(view);
}

// Moves the time cursor to the current item.
static void follow_item(Threads *view)
{
    LaneItem item;
    if (current_item(view, &item))
        time_axis_go(&view->axis, item.start);
    share_current_thread(view);
}

typedef struct {
    const FlowStats *stats;
    LaneOptions options;
} LanesRequest;

static bool build_lanes(JobWork *work, G_GNUC_UNUSED Progress *progress, G_GNUC_UNUSED GError **error)
{
    const LanesRequest *request = work->request;
    work->result = lanes_new(work->session, request->stats, request->options);
    return true;
}

// The thread and the CPU at the cursor, by which the cursor finds its lane again among new lanes of either
// kind.
static Lane lane_to_keep(const Threads *view)
{
    Lane kept = current_lane(view) ? *current_lane(view) : (Lane){.thread = NO_INDEX, .cpu = NO_ID};
    LaneItem item;
    if (!current_item(view, &item))
        return kept;

    kept.thread = item.thread;
    kept.cpu = view->lanes->options.of_samples
                   ? g_array_index(view->session->recording->samples, SampleRef, item.index).cpu
                   : schedule_execution(view->session->schedule, item.index)->cpu;
    return kept;
}

static void adopt_lanes(void *owner, JobWork *work, G_GNUC_UNUSED const GError *error)
{
    Threads *view = owner;
    Lane kept = lane_to_keep(view);

    lanes_free(view->lanes);
    view->lanes = g_steal_pointer(&work->result);
    list_set_count(&view->lane_list, view->lanes->lanes->len);
    for (size_t row = 0; row < view->lane_list.count; row++) {
        const Lane *lane = threads_lane(view, row);
        if (view->lanes->options.by_cpu ? lane->cpu == kept.cpu : lane->thread == kept.thread)
            list_jump(&view->lane_list, row);
    }

    time_axis_set_extent(&view->axis, view->lanes->start, view->lanes->end);
    item_names_clear(&view->item_names);

    // New flow stats arrive unasked, so this must not point the other views anywhere.
    list_at_time(view);
    if (view->follows_shell)
        follow_shell(view);
}

static void rebuild(Threads *view)
{
    static const JobType type = {
        .run = build_lanes,
        .finish = adopt_lanes,
        .free_request = g_free,
        .free_result = (GDestroyNotify)lanes_free,
    };
    LanesRequest request = {.stats = shell_flow_stats(view->shell), .options = view->options};
    job_start(view->shell, &view->job, &type, view, g_memdup2(&request, sizeof request));
}

// False if the selection's source is PT, or there is none.
static bool find_sampled_event(const Threads *view, uint32_t *event)
{
    Source source;
    bool is_sampled =
        session_source(view->session, shell_selection(view->shell), &source, NULL) && !source.is_pt;
    *event = is_sampled ? source.event : NO_INDEX;
    return is_sampled;
}

static void notice(void *data, unsigned notices)
{
    Threads *view = data;
    if (notices & NOTICE_POINTED)
        follow_shell(view);
    // Where a thread blocked depends on what is hidden, and on whether its callers are known yet.
    if (notices & (NOTICE_SELECTION | NOTICE_INDEXED))
        item_names_clear(&view->item_names);
    uint32_t event;
    bool is_sampled = find_sampled_event(view, &event);
    bool is_new_source = !view->lanes || event != view->options.event;

    if (is_new_source) {
        view->options.event = event;
        view->options.of_samples = is_sampled;
    }

    if (is_new_source || view->lanes->stats != shell_flow_stats(view->shell))
        rebuild(view);
}

static void *create(Shell *shell)
{
    Threads *view = g_new0(Threads, 1);
    view->shell = shell;
    view->item_names.shell = shell;
    view->session = shell_session(shell);
    return view;
}

static void destroy(void *data)
{
    Threads *view = data;
    lanes_free(view->lanes);
    item_names_clear(&view->item_names);
    g_free(view);
}

static void toggle_id(GArray *ids, int32_t id)
{
    for (guint i = 0; i < ids->len; i++) {
        if (g_array_index(ids, int32_t, i) == id) {
            g_array_remove_index(ids, i);
            return;
        }
    }
    g_array_append_val(ids, id);
}

// Selects or deselects the execution, or else the lane's CPU or thread. A lane that has neither can only be
// selected by its executions.
static void toggle_selected(Threads *view)
{
    const Lane *lane = current_lane(view);
    int32_t tid =
        lane->thread == NO_INDEX ? NO_ID : schedule_thread(view->session->schedule, lane->thread)->tid;
    bool is_lane_named = tid != NO_ID || lane->cpu != NO_ID;
    Selection *selection = selection_copy(shell_selection(view->shell));

    LaneItem item;
    if ((view->items_have_focus || !is_lane_named) && !view->lanes->options.of_samples &&
        current_item(view, &item))
        toggle_id(selection->executions, (int32_t)item.index);
    else if (lane->cpu != NO_ID)
        toggle_id(selection->cpus, lane->cpu);
    else if (tid != NO_ID)
        toggle_id(selection->tids, tid);
    else
        shell_complain(view->shell, "These samples name no thread, so they cannot be selected by one");

    shell_select(view->shell, selection);
}

static void end_range(Threads *view)
{
    Selection *selection = selection_copy(shell_selection(view->shell));
    threads_pending_range(view, &selection->from_time, &selection->to_time);
    view->range_anchor = NO_TIME;
    shell_select(view->shell, selection);
}

static bool answer_range(void *data, const char *text, GError **error)
{
    Threads *view = data;
    g_autoptr(Selection) selection = selection_copy(shell_selection(view->shell));
    if (!selection_parse_option(selection, view->session, "time", text, NULL, error))
        return false;

    time_axis_show(&view->axis, selection->from_time, selection->to_time);
    follow_time(view);
    shell_select(view->shell, g_steal_pointer(&selection));
    return true;
}

static bool answer_time(void *data, const char *text, GError **error)
{
    Threads *view = data;
    uint64_t time;
    if (!selection_parse_time(view->session, text, &time, error))
        return false;

    time_axis_go(&view->axis, time);
    follow_time(view);
    return true;
}

// Zooms to the selected range, or if that is shown already, to the whole trace.
static void zoom_to_fit(Threads *view)
{
    const Selection *selection = shell_selection(view->shell);
    TimeAxis before = view->axis;
    time_axis_show(&view->axis, selection->from_time, selection->to_time);
    if (before.left == view->axis.left && before.cell_ns == view->axis.cell_ns)
        time_axis_show(&view->axis, NO_TIME, END_OF_TIME);
}

static bool act_on_time(Threads *view, Action action)
{
    TimeAxis *axis = &view->axis;
    switch (action) {
    case ACTION_LEFT:
    case ACTION_RIGHT:
        time_axis_step(axis, action == ACTION_LEFT ? -1 : 1);
        break;
    case ACTION_PAN_LEFT:
    case ACTION_PAN_RIGHT:
        time_axis_pan(axis, (action == ACTION_PAN_LEFT ? -1 : 1) * MAX(axis->width / 4, 1));
        break;
    case ACTION_ZOOM_IN:
    case ACTION_ZOOM_OUT:
        time_axis_zoom(axis, action == ACTION_ZOOM_IN);
        return true;
    case ACTION_ZOOM_FIT:
        zoom_to_fit(view);
        break;
    case ACTION_SELECT_RANGE:
        view->range_anchor = axis->cursor;
        return true;
    case ACTION_TYPE_RANGE:
        shell_prompt(view->shell, "Time range, as in +0.4ms,+1ms", NULL, answer_range, view);
        return true;
    case ACTION_GO_TO_TIME:
        shell_prompt(view->shell, "Go to time, as in +0.4ms", NULL, answer_time, view);
        return true;
    default:
        return false;
    }
    follow_time(view);
    return true;
}

static void step_item(Threads *view, Direction direction)
{
    LaneItem item;
    if (!current_item(view, &item))
        return;

    // When the time cursor is between two items, the list is already on the later one.
    bool is_ahead = direction == FORWARDS ? item.start > view->axis.cursor : item.start < view->axis.cursor;
    if (!is_ahead)
        list_act(&view->item_list, direction == FORWARDS ? ACTION_DOWN : ACTION_UP);
    follow_item(view);
}

static void open_in_flow(Threads *view)
{
    LaneItem item;
    if (!current_item(view, &item)) {
        shell_say(view->shell, "Nothing was recorded in this lane");
        return;
    }

    Destination destination = {.kind = TO_EXECUTION, .thread = item.thread, .time = view->axis.cursor};
    if (view->lanes->options.of_samples) {
        destination.kind = TO_SAMPLE;
        destination.sample = item.index;
    } else if (item.start < destination.time && destination.time < item.end) {
        destination.kind = TO_TIME;
    } else if (!view->items_have_focus && view->item_list.cursor == 0) {
        destination.kind = TO_THREAD;
    } else {
        destination.execution = item.index;
    }
    shell_go(view->shell, VIEW_FLOW, &destination);
}

// The wait is the one at the time cursor, or else the one that follows the current execution. Until the user
// has pointed at a time, it is the thread's longest.
static void show_stacks(Threads *view)
{
    LaneItem item;
    if (!current_item(view, &item) || view->lanes->options.event != NO_INDEX) {
        shell_say(view->shell, "The stacks at one moment need a PT trace of this lane");
        return;
    }

    bool by_cpu = view->lanes->options.by_cpu;
    if (!by_cpu && !view->items_have_focus && view->item_list.cursor == 0 &&
        view->axis.cursor <= item.start) {
        stacks_dialog_open(view->shell, item.thread, NO_TIME, view->session->end_time);
        return;
    }

    bool is_between = view->axis.cursor < item.start && view->item_list.cursor > 0 && !by_cpu;
    uint64_t time = is_between ? view->axis.cursor : item.end;
    stacks_dialog_open(view->shell, item.thread, time, time);
}

static bool must_wait(void *data, G_GNUC_UNUSED Action action)
{
    const Threads *view = data;
    return view->job && !view->lanes;
}

static bool offers(void *data, Action action)
{
    const Threads *view = data;
    if (!current_lane(view))
        return false;

    switch (action) {
    case ACTION_NEXT_MODE:
        return view->session->schedule->cpus->len > 0;
    case ACTION_SHOW_STACKS:
        return view->options.event == NO_INDEX && view->session->recording->switches->len > 0;
    case ACTION_NEXT_ITEM_KIND:
        return view->options.event != NO_INDEX && view->session->recording->switches->len > 0;
    case ACTION_OPEN:
    case ACTION_SELECT:
    case ACTION_NEXT_PANE:
        return view->range_anchor == NO_TIME;
    default:
        return threads_are_timed(view);
    }
}

static bool act_on_options(Threads *view, Action action)
{
    if (action == ACTION_ALL_TASKS) {
        view->options.all_tasks ^= true;
        shell_say(view->shell,
                  view->options.all_tasks ? "Showing every task" : "Showing the tasks with flow or samples");
    } else if (action == ACTION_NEXT_MODE && view->session->schedule->cpus->len == 0) {
        shell_say(view->shell, "This trace names no CPUs. perf record --sample-cpu records them.");
    } else if (action == ACTION_NEXT_MODE) {
        view->options.by_cpu ^= true;
    } else if (action == ACTION_NEXT_ITEM_KIND && offers(view, action)) {
        view->options.of_samples ^= true;
    } else {
        return false;
    }
    rebuild(view);
    return true;
}

// While a range is being chosen, these keys end or cancel it.
static bool act_on_range(Threads *view, Action action)
{
    if (action == ACTION_BACK)
        view->range_anchor = NO_TIME;
    else if (action == ACTION_SELECT_RANGE || action == ACTION_SELECT || action == ACTION_OPEN)
        end_range(view);
    else
        return false;
    return true;
}

static bool act_on_lists(Threads *view, Action action)
{
    if (!list_act(view->items_have_focus ? &view->item_list : &view->lane_list, action))
        return false;

    if (view->items_have_focus)
        follow_item(view);
    else
        follow_time(view);
    return true;
}

static bool act(void *data, Action action)
{
    Threads *view = data;
    if (act_on_options(view, action))
        return true;
    if (!current_lane(view))
        return false;
    if (view->range_anchor != NO_TIME && act_on_range(view, action))
        return true;

    switch (action) {
    case ACTION_OPEN:
        open_in_flow(view);
        return true;
    case ACTION_SHOW_STACKS:
        show_stacks(view);
        return true;
    case ACTION_SELECT:
        toggle_selected(view);
        return true;
    case ACTION_NEXT_PANE:
        view->items_have_focus = !view->items_have_focus && view->item_list.count > 0;
        return true;
    case ACTION_NEXT_EXECUTION:
    case ACTION_PREVIOUS_EXECUTION:
        step_item(view, action == ACTION_NEXT_EXECUTION ? FORWARDS : BACKWARDS);
        return true;
    default:
        if (act_on_lists(view, action))
            return true;
        return threads_are_timed(view) && act_on_time(view, action);
    }
}

static uint64_t time_under(const Threads *view, const Mouse *mouse)
{
    return time_axis_time(&view->axis, CLAMP(mouse->x - view->graph.x, 0, view->axis.width - 1));
}

static bool take_mouse(void *data, const Mouse *mouse)
{
    Threads *view = data;
    if (!current_lane(view))
        return false;

    bool is_click = mouse->kind == MOUSE_CLICK || mouse->kind == MOUSE_DOUBLE_CLICK;

    if (list_mouse(&view->item_list, mouse)) {
        view->items_have_focus = view->item_list.count > 0;
        follow_item(view);
        return true;
    }

    bool is_on_lane = list_mouse(&view->lane_list, mouse);
    bool is_on_graph = rect_contains(view->graph, mouse->x, mouse->y);
    // The wheel scrolls the lanes, and zooms over the rest of the graph.
    if (is_on_graph && (is_click || !is_on_lane))
        time_axis_go(&view->axis, time_under(view, mouse));
    if (is_on_graph && !is_on_lane && !is_click)
        time_axis_zoom(&view->axis, mouse->kind == MOUSE_WHEEL_UP);
    if (is_on_lane || is_on_graph) {
        view->items_have_focus = false;
        follow_time(view);
    }
    return is_on_lane;
}

static void drag(void *data, const Mouse *from, const Mouse *to)
{
    Threads *view = data;
    if (!current_lane(view) || !rect_contains(view->graph, from->x, from->y) || from->x == to->x)
        return;

    view->range_anchor = view->axis.cursor;
    time_axis_go(&view->axis, time_under(view, to));
    follow_time(view);
    end_range(view);
}

static bool lane_matches(void *data, size_t row, const char *text)
{
    const Threads *view = data;
    return search_matches(threads_lane_name(view, threads_lane(view, row)).text, text);
}

static bool search(void *data, const char *text, Direction direction)
{
    Threads *view = data;
    if (!list_search(&view->lane_list, text, direction, lane_matches, view))
        return false;

    view->items_have_focus = false;
    follow_time(view);
    return true;
}

const ViewType threads_view = {
    .create = create,
    .destroy = destroy,
    .draw = threads_draw,
    .act = act,
    .notice = notice,
    .mouse = take_mouse,
    .drag = drag,
    .search = search,
    .offers = offers,
    .must_wait = must_wait,
};
