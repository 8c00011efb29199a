// The Timeline view: flame charts of real calls, in which width is time and depth goes down.
#include "model/open/selection_text.h"
#include "model/timeline/call_search.h"
#include "ui/shell/list.h"
#include "ui/views/stacks/dialog.h"
#include "ui/views/timeline/draw.h"
#include "ui/views/timeline/moves.h"

static void follow_other_view(TimelineView *view)
{
    uint32_t thread = shell_current_thread(view->shell);
    if (thread == NO_INDEX || (view->timeline && !view->timeline->items[thread]))
        return;

    timeline_go_to_time(view, thread, shell_current_time(view->shell));
    if (!view->axis.is_zoomed)
        view->aim = AIM_TRUNK;
}

static void notice(void *data, unsigned notices)
{
    TimelineView *view = data;
    if (notices & NOTICE_SELECTION) {
        // Work that was cancelled starts again.
        if (!view->charting)
            view->query = (ChartQuery){0};
        timeline_view_build(view);
    }
    if (notices & NOTICE_POINTED)
        follow_other_view(view);

    // Selecting the call under the cursor leaves the window alone.
    const TimelineItem *item = timeline_view_item(view);
    bool is_own_choice = item && timeline_view_is_selected(view, item);
    if (notices & NOTICE_RANGE && !is_own_choice && timeline_show_selection(view))
        view->shows_one_thread = shell_selected_range(view->shell) != NULL;
}

static void go(void *data, const Destination *destination)
{
    TimelineView *view = data;
    g_array_set_size(view->zooms, 0);
    view->shows_one_thread = destination->kind == TO_CALL;
    view->other_thread = destination->kind == TO_INTERVAL ? destination->other_thread : NO_INDEX;
    if (destination->kind == TO_CALL) {
        timeline_show_call(view, &destination->call);
        return;
    }

    timeline_go_to_time(view, destination->thread, destination->time);
    if (destination->kind == TO_INTERVAL) {
        timeline_show_time(view, destination->from, destination->to);
        view->aim = AIM_WIDE;
    }
}

static void *create(Shell *shell)
{
    TimelineView *view = g_new(TimelineView, 1);
    *view = (TimelineView){
        .shell = shell,
        .session = shell_session(shell),
        .zooms = g_array_new(false, false, sizeof(TimeAxis)),
        .thread = NO_INDEX,
        .other_thread = NO_INDEX,
        .aim = AIM_TRUNK,
        .rows = g_array_new(false, false, sizeof(ScreenRow)),
    };
    time_axis_set_extent(&view->axis, view->session->start_time, view->session->end_time + 1);
    return view;
}

static void destroy(void *data)
{
    TimelineView *view = data;
    selection_free(view->asked);
    timeline_unref(view->timeline);
    g_clear_pointer(&view->charts, g_ptr_array_unref);
    g_array_unref(view->zooms);
    g_array_unref(view->rows);
    g_free(view->failure);
    g_free(view);
}

static void toggle_selected(TimelineView *view, const TimelineItem *item)
{
    Selection *selection = selection_copy(shell_selection(view->shell));
    if (timeline_view_is_selected(view, item))
        selection->has_from = selection->has_to = false;
    else
        call_select(&item->call, selection);
    shell_select(view->shell, selection);
}

static void open_flow(TimelineView *view, const TimelineItem *item)
{
    Destination destination = {
        .kind = item->kind == ITEM_CALL ? TO_POSITION : TO_TIME,
        .thread = view->thread,
        .position = item->call.from,
        .time = item->kind == ITEM_OFF_CPU ? item->call.end : item->call.start,
    };
    shell_go(view->shell, VIEW_FLOW, &destination);
}

static bool act_on_item(TimelineView *view, const TimelineItem *item, Action action)
{
    bool compares = action == ACTION_COMPARE || action == ACTION_SET_BASELINE;
    bool needs_call = action == ACTION_SELECT || compares;
    if (needs_call && item->kind != ITEM_CALL)
        shell_say(view->shell, "This is no call. %s goes to the call around it.",
                  action_key(VIEW_TIMELINE, ACTION_UP).text);
    else if (action == ACTION_SELECT)
        toggle_selected(view, item);
    else if (compares && !call_is_whole(&item->call))
        shell_say(view->shell, "This call was not seen from its start to its end, so it cannot be compared");
    else if (action == ACTION_SET_BASELINE)
        shell_toggle_baseline(view->shell, &item->call);
    else if (action == ACTION_COMPARE)
        shell_go(view->shell, VIEW_CALLS, &(Destination){.kind = TO_CALL, .call = item->call});
    else if (action == ACTION_OPEN_FLOW)
        open_flow(view, item);
    else if (action == ACTION_SHOW_STACKS)
        stacks_dialog_open(view->shell, view->thread, item->call.start, item->call.end);
    else
        return timeline_move_cursor(view, item, action);
    return true;
}

static bool answer_time(void *data, const char *text, GError **error)
{
    TimelineView *view = data;
    uint64_t time;
    if (!selection_parse_time(view->session, text, &time, error))
        return false;

    timeline_go_to_time(view, view->thread, time);
    shell_point_at(view->shell, VIEW_TIMELINE, view->thread, view->axis.cursor);
    return true;
}

static bool act(void *data, Action action)
{
    TimelineView *view = data;
    if (!view->charts)
        return false;

    if (view->aim == AIM_WIDE && !view->charting)
        view->aim = AIM_NONE;

    if (action == ACTION_NEXT_MODE) {
        view->shows_one_thread = !view->shows_one_thread && view->other_thread == NO_INDEX;
        view->other_thread = NO_INDEX;
        return true;
    }
    if (action == ACTION_GO_TO_TIME) {
        shell_prompt(view->shell, "Go to time, as in +0.4ms", NULL, answer_time, view);
        return true;
    }
    if (timeline_move_window(view, action))
        return true;

    const TimelineItem *item = timeline_view_item(view);
    return item && act_on_item(view, item, action);
}

static bool must_wait(void *data, Action action)
{
    const TimelineView *view = data;
    bool needs_timeline =
        action == ACTION_NEXT_THREAD || action == ACTION_PREVIOUS_THREAD || action_searches(action);
    bool moves_window = action == ACTION_ZOOM_IN || action == ACTION_ZOOM_OUT || action == ACTION_ZOOM_FIT ||
                        action == ACTION_PAN_LEFT || action == ACTION_PAN_RIGHT;
    if (view->building && (!view->charts || needs_timeline))
        return true;
    if (view->charting && (!view->charts || view->aim != AIM_NONE || !moves_window))
        return true;
    return view->searching != NULL;
}

static bool offers(void *data, Action action)
{
    const TimelineView *view = data;
    switch (action) {
    case ACTION_BACK:
        return view->zooms->len > 0;
    case ACTION_NEXT_MODE:
    case ACTION_NEXT_THREAD:
    case ACTION_PREVIOUS_THREAD:
        return view->timeline && view->timeline->threads->len > 1;
    default:
        return view->charts != NULL;
    }
}

typedef struct {
    Timeline *timeline;
    char *text;
    CallSearch search;
} SearchRequest;

static void free_search(void *data)
{
    SearchRequest *request = data;
    timeline_unref(request->timeline);
    g_free(request->text);
    g_free(request);
}

static bool run_search(JobWork *work, Progress *progress, GError **error)
{
    const SearchRequest *request = work->request;
    work->result = g_new(TimelineItem, 1);
    return timeline_search(work->session, request->timeline, &request->search, work->result, progress, error);
}

static void show_match(void *owner, JobWork *work, const GError *error)
{
    TimelineView *view = owner;
    const SearchRequest *request = work->request;
    const TimelineItem *found = work->result;
    if (error)
        return;
    if (found->calls == 0) {
        shell_complain(view->shell, "No call matches '%s'", request->text);
        return;
    }

    if (view->zooms->len == 0)
        g_array_append_val(view->zooms, view->axis);
    timeline_show_call(view, &found->call);
}

static bool search(void *data, const char *text, Direction direction)
{
    static const JobType type = {
        .run = run_search, .finish = show_match, .free_request = free_search, .free_result = g_free};
    TimelineView *view = data;
    if (!view->timeline || !view->charts)
        return false;

    const TimelineItem *item = timeline_view_item(view);
    SearchRequest *request = g_new(SearchRequest, 1);
    request->timeline = timeline_ref(view->timeline);
    request->text = g_strdup(text);
    request->search = (CallSearch){
        .matches = search_matches,
        .text = request->text,
        .direction = direction,
        .thread = view->thread,
        .time = item ? item->call.start : view->axis.cursor,
    };
    job_start(view->shell, &view->searching, &type, view, request);
    return true;
}

const ViewType timeline_view = {
    .create = create,
    .destroy = destroy,
    .draw = timeline_view_draw,
    .act = act,
    .notice = notice,
    .mouse = timeline_take_mouse,
    .drag = timeline_take_drag,
    .go = go,
    .search = search,
    .offers = offers,
    .must_wait = must_wait,
};
