#include "ui/views/timeline/state.h"

#include "model/stacks/overloads.h"
#include "ui/views/text/advice.h"

Chart *timeline_view_chart(const TimelineView *view, uint32_t thread)
{
    for (guint i = 0; view->charts && i < view->charts->len; i++) {
        Chart *chart = view->charts->pdata[i];
        if (chart->thread == thread)
            return chart;
    }
    return NULL;
}

const TimelineItem *timeline_view_item(const TimelineView *view)
{
    const Chart *chart = timeline_view_chart(view, view->thread);
    if (!chart)
        return NULL;

    size_t count;
    const TimelineItem *row = chart_row(chart, view->depth, &count);
    for (size_t i = 0; i < count; i++)
        if (row[i].start == view->item_start && row[i].end == view->item_end)
            return &row[i];

    const TimelineItem *item = chart_item_at(chart, view->depth, view->axis.cursor);
    return item ? item : chart_nearest(chart, 0, view->axis.cursor);
}

void timeline_view_point(TimelineView *view, const TimelineItem *item)
{
    if (!item)
        return;

    view->depth = item->depth;
    view->item_start = item->start;
    view->item_end = item->end;
    view->climbed = 0;

    // Zooming in keeps the axis's cursor in place, so it lies in the middle of what shows of the longest
    // member.
    uint64_t left = view->axis.left, last = time_axis_time(&view->axis, view->axis.width) - 1;
    uint64_t from = CLAMP(item->call.start, left, last), to = CLAMP(item->call.end, left, last);
    time_axis_go(&view->axis, from + (to - from) / 2);
    shell_point_at(view->shell, VIEW_TIMELINE, view->thread, from);
}

guint timeline_view_rank(const TimelineView *view)
{
    const GArray *threads = view->timeline->threads;
    for (guint rank = 0; rank < threads->len; rank++)
        if (g_array_index(threads, uint32_t, rank) == view->thread)
            return rank;
    return 0;
}

bool timeline_view_is_selected(const TimelineView *view, const TimelineItem *item)
{
    const Selection *selection = shell_selection(view->shell);
    return item->kind == ITEM_CALL && selection->has_from && selection->has_to &&
           position_equal(selection->from, item->call.from) && position_equal(selection->to, item->call.to);
}

static bool build_timeline(JobWork *work, Progress *progress, GError **error)
{
    work->result = timeline_new(work->session, work->selection, TIMELINE_BUDGET, progress, error);
    return work->result != NULL;
}

// A snapshot, or a short program in a long recording, would be a sliver of the whole trace.
static void zoom_to_flow(TimelineView *view)
{
    const Timeline *timeline = view->timeline;
    bool has_window = view->axis.is_zoomed || view->fit_from < view->fit_to;
    if (!has_window && timeline->end - timeline->start < (view->axis.end - view->axis.start) / 2) {
        view->fit_from = timeline->start;
        view->fit_to = timeline->end + 1;
    }
}

static void adopt_timeline(void *owner, JobWork *work, const GError *error)
{
    TimelineView *view = owner;
    if (error) {
        view->failure = advice_on_failure(error, "follows the calls again");
        g_clear_pointer(&view->asked, selection_free);
        return;
    }

    view->timeline = g_steal_pointer(&work->result);
    if (view->timeline->threads->len == 0)
        return;

    time_axis_set_extent(&view->axis, view->session->start_time,
                         MAX(view->timeline->end + 1, view->axis.end));
    if (view->thread == NO_INDEX || !view->timeline->items[view->thread]) {
        view->thread = g_array_index(view->timeline->threads, uint32_t, 0);
        view->aim = AIM_TRUNK;
    }
    zoom_to_flow(view);
}

void timeline_view_build(TimelineView *view)
{
    static const JobType type = {
        .run = build_timeline, .finish = adopt_timeline, .free_result = (GDestroyNotify)timeline_unref};
    g_autoptr(Selection) selection = timeline_selection(shell_selection(view->shell));
    if (view->asked && selection_equal(view->asked, selection))
        return;

    // The same call may lie at another depth once other frames are hidden.
    const TimelineItem *item = timeline_view_item(view);
    if (item && item->kind == ITEM_CALL && view->aim == AIM_NONE) {
        view->aim = AIM_CALL;
        view->aimed_call = item->call;
    }

    job_drop(&view->charting);
    job_drop(&view->searching);
    g_clear_pointer(&view->timeline, timeline_unref);
    g_clear_pointer(&view->charts, g_ptr_array_unref);
    g_clear_pointer(&view->failure, g_free);
    view->query = (ChartQuery){0};

    selection_free(view->asked);
    view->asked = selection_copy(selection);
    job_start_on(view->shell, selection, &view->building, &type, view, NULL);
}

typedef struct {
    Timeline *timeline; // or NULL
    ChartQuery query;
} ChartRequest;

static void free_request(void *data)
{
    ChartRequest *request = data;
    timeline_unref(request->timeline);
    g_free(request);
}

// The first name from a binary is slow to find, and drawing must not wait for it.
static void look_up_names(const Image *image, const GArray *items)
{
    for (guint i = 0; i < items->len; i++)
        if (g_array_index(items, TimelineItem, i).kind == ITEM_CALL)
            overload_label(image, g_array_index(items, TimelineItem, i).call.function);
}

// The widest window that is decoded again is the slowest. A box of two cells has no room for a label, so
// little is lost if the timeline answers that window too.
static uint64_t folding_resolution(const Timeline *timeline, uint64_t cell_ns)
{
    if (timeline && cell_ns >= timeline->resolution / 2)
        return MAX(cell_ns, timeline->resolution);
    return cell_ns;
}

static bool make_charts(JobWork *work, Progress *progress, GError **error)
{
    const ChartRequest *request = work->request;
    const ChartQuery *query = &request->query;
    work->result = g_ptr_array_new_with_free_func((GDestroyNotify)chart_free);

    for (uint32_t i = 0; i < query->thread_count; i++) {
        TimelineWindow window = {.thread = query->threads[i],
                                 .from = query->from,
                                 .to = query->to,
                                 .cell_ns = folding_resolution(request->timeline, query->cell_ns)};
        GArray *items =
            timeline_window(work->session, work->selection, request->timeline, window, progress, error);
        if (!items)
            return false;
        look_up_names(work->session->image, items);
        g_ptr_array_add(work->result, chart_new(window, items));
    }
    return true;
}

static void adopt_charts(void *owner, JobWork *work, const GError *error)
{
    TimelineView *view = owner;
    if (error)
        return;

    g_clear_pointer(&view->charts, g_ptr_array_unref);
    view->charts = g_steal_pointer(&work->result);
}

static void follow_aim(TimelineView *view, Chart *chart)
{
    // Until the timeline is built, a chart's calls are cut to its window. So this aim is followed again then,
    // unless the user has moved on.
    if (view->aim == AIM_WIDE && !view->timeline) {
        timeline_view_point(view,
                            chart_wide_item(chart, chart_item_at(chart, view->depth, view->axis.cursor)));
        return;
    }

    const TimelineItem *item = timeline_view_item(view);
    if (view->aim == AIM_TRUNK)
        timeline_view_point(view, chart_trunk_end(chart));
    else if (view->aim == AIM_WIDE)
        timeline_view_point(view, chart_wide_item(chart, item));
    else if (view->aim == AIM_CALL)
        timeline_view_point(view, chart_reveal_call(chart, &view->aimed_call));
    else if (view->aim != AIM_NONE && item)
        timeline_view_point(view,
                            chart_neighbour(chart, item, view->aim == AIM_FORWARDS ? FORWARDS : BACKWARDS));
    view->aim = AIM_NONE;
}

static void choose_threads(TimelineView *view, guint most, ChartQuery *query)
{
    if (!view->timeline || view->shows_one_thread) {
        query->threads[query->thread_count++] = view->thread;
        return;
    }

    uint32_t other = view->other_thread;
    if (other != NO_INDEX && view->timeline->items[other] && most > 1) {
        query->threads[query->thread_count++] = MIN(view->thread, other);
        query->threads[query->thread_count++] = MAX(view->thread, other);
        return;
    }

    const GArray *threads = view->timeline->threads;
    guint count = MIN(MIN(most, MOST_CHARTS), threads->len), rank = timeline_view_rank(view);
    view->top_rank = CLAMP(view->top_rank, MAX(rank + 1, count) - count, MIN(rank, threads->len - count));
    for (guint i = 0; i < count; i++)
        query->threads[query->thread_count++] = g_array_index(threads, uint32_t, view->top_rank + i);
}

static bool is_same_query(const ChartQuery *a, const ChartQuery *b)
{
    return a->from == b->from && a->to == b->to && a->cell_ns == b->cell_ns &&
           a->has_timeline == b->has_timeline && a->thread_count == b->thread_count &&
           memcmp(a->threads, b->threads, sizeof a->threads) == 0;
}

void timeline_view_update_charts(TimelineView *view, guint most)
{
    static const JobType type = {
        .run = make_charts,
        .finish = adopt_charts,
        .free_request = free_request,
        .free_result = (GDestroyNotify)g_ptr_array_unref,
    };
    // Until the timeline is built, only a close look at one thread is quick.
    if (!view->asked || view->thread == NO_INDEX || (!view->timeline && !view->axis.is_zoomed))
        return;

    ChartQuery query = {
        .from = view->axis.left,
        .to = time_axis_time(&view->axis, view->axis.width),
        .cell_ns = view->axis.cell_ns,
        .has_timeline = view->timeline != NULL,
    };
    choose_threads(view, most, &query);
    if (is_same_query(&query, &view->query)) {
        Chart *chart = timeline_view_chart(view, view->thread);
        if (chart && !view->charting)
            follow_aim(view, chart);
        return;
    }

    view->query = query;
    ChartRequest request = {.timeline = view->timeline ? timeline_ref(view->timeline) : NULL, .query = query};
    job_start_on(view->shell, view->asked, &view->charting, &type, view, g_memdup2(&request, sizeof request));
}
