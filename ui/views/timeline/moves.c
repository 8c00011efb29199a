#include "ui/views/timeline/moves.h"

#include "model/calls/clock.h"

// How much closer a folded item that already fills the window is looked at.
#define FOLDED_ZOOM_STEPS 3
#define LEAST_TICKS_IN_SIGHT 4

void timeline_go_to_time(TimelineView *view, uint32_t thread, uint64_t time)
{
    // Where two threads are shown, both stay.
    if (thread == view->other_thread)
        view->other_thread = view->thread;

    view->thread = thread;
    view->depth = NO_INDEX;
    view->climbed = 0;
    view->aim = AIM_NONE;
    time_axis_go(&view->axis, time);
}

void timeline_show_time(TimelineView *view, uint64_t from, uint64_t to)
{
    view->fit_from = from;
    view->fit_to = MAX(to, from + 1);
}

void timeline_show_call(TimelineView *view, const Call *call)
{
    timeline_go_to_time(view, call->thread, call->start);

    // Within a tick of the clock there is nothing to see.
    uint64_t least = call_clock(view->session).tick * LEAST_TICKS_IN_SIGHT;
    uint64_t margin = (least - MIN(least, call->end - call->start)) / 2;
    timeline_show_time(view, call->start - MIN(call->start, margin), call->end + margin);
    view->aim = AIM_CALL;
    view->aimed_call = *call;
}

bool timeline_show_selection(TimelineView *view)
{
    const Selection *selection = shell_selection(view->shell);
    const SelectedRange *range = shell_selected_range(view->shell);
    if (range && range->is_call) {
        timeline_show_call(view, &range->call);
    } else if (range) {
        timeline_go_to_time(view, range->thread, range->start);
        timeline_show_time(view, range->start, range->end);
        view->aim = AIM_TRUNK;
    } else if (selection->from_time != NO_TIME || selection->to_time != END_OF_TIME) {
        timeline_show_time(view, selection->from_time, selection->to_time);
    } else {
        return false;
    }
    return true;
}

static void step_thread(TimelineView *view, Direction direction)
{
    if (!view->timeline)
        return;

    guint rank = timeline_view_rank(view) + (guint)direction;
    if (timeline_view_chart(view, view->other_thread))
        timeline_go_to_time(view, view->other_thread, view->axis.cursor);
    else if (rank < view->timeline->threads->len)
        timeline_go_to_time(view, g_array_index(view->timeline->threads, uint32_t, rank), view->axis.cursor);
    shell_point_at(view->shell, VIEW_TIMELINE, view->thread, view->axis.cursor);
}

static bool zoom_back(TimelineView *view)
{
    if (view->zooms->len == 0)
        return false;

    uint64_t time = view->axis.cursor;
    view->axis = g_array_index(view->zooms, TimeAxis, view->zooms->len - 1);
    g_array_set_size(view->zooms, view->zooms->len - 1);
    time_axis_go(&view->axis, time);
    return true;
}

// Zooms to the whole trace, and from there to the selection.
static void zoom_to_fit(TimelineView *view)
{
    g_array_set_size(view->zooms, 0);
    if (view->axis.is_zoomed || !timeline_show_selection(view))
        time_axis_show(&view->axis, NO_TIME, END_OF_TIME);
}

bool timeline_move_window(TimelineView *view, Action action)
{
    switch (action) {
    case ACTION_ZOOM_IN:
    case ACTION_ZOOM_OUT:
        time_axis_zoom(&view->axis, action == ACTION_ZOOM_IN);
        return true;
    case ACTION_PAN_LEFT:
    case ACTION_PAN_RIGHT:
        time_axis_pan(&view->axis, (action == ACTION_PAN_LEFT ? -1 : 1) * MAX(view->axis.width / 4, 1));
        view->item_start = view->item_end = NO_TIME;
        return true;
    case ACTION_ZOOM_FIT:
        zoom_to_fit(view);
        return true;
    case ACTION_NEXT_THREAD:
    case ACTION_PREVIOUS_THREAD:
        step_thread(view, action == ACTION_NEXT_THREAD ? FORWARDS : BACKWARDS);
        return true;
    case ACTION_BACK:
        return zoom_back(view);
    default:
        return false;
    }
}

// Beyond the row's last item in sight, the window moves on by half its width, and the step is tried again.
static void step_sideways(TimelineView *view, const Chart *chart, const TimelineItem *item,
                          Direction direction)
{
    const TimelineItem *next = chart_neighbour(chart, item, direction);
    timeline_view_point(view, next ? next : item);
    if (next)
        return;

    uint64_t left = view->axis.left;
    time_axis_pan(&view->axis, direction * MAX(view->axis.width / 2, 1));
    if (view->axis.left == left)
        timeline_view_point(view, item);
    else
        view->aim = direction == FORWARDS ? AIM_FORWARDS : AIM_BACKWARDS;
}

// Up is the caller. Down is the callee that the cursor came up from, or else the longest. False at the end.
static bool step_level(TimelineView *view, const Chart *chart, Direction direction)
{
    const TimelineItem *item = timeline_view_item(view);
    uint64_t time = view->axis.cursor;
    uint32_t climbed = view->climbed;

    const TimelineItem *next = chart_longest_callee(chart, item);
    const TimelineItem *below = chart_item_at(chart, item->depth + 1, time);
    bool retraces = direction == FORWARDS && climbed > 0 && below && below->depth > item->depth;
    if (direction == BACKWARDS)
        next = chart_caller(chart, item);
    else if (retraces)
        next = below;
    if (!next)
        return false;

    timeline_view_point(view, next);
    if (direction == BACKWARDS || retraces) {
        time_axis_go(&view->axis, time);
        view->climbed = direction == BACKWARDS ? climbed + 1 : climbed - 1;
    }
    return true;
}

static void step_levels(TimelineView *view, const Chart *chart, Direction direction, uint32_t levels)
{
    while (levels > 0 && step_level(view, chart, direction))
        levels--;
}

// Zooms to the item. Again on a folded item, zooms further towards its longest member.
static void zoom_to_item(TimelineView *view, const TimelineItem *item)
{
    TimeAxis before = view->axis;
    timeline_view_point(view, item);
    time_axis_show(&view->axis, item->start, item->end);

    bool has_zoomed_in = view->axis.cell_ns <= before.cell_ns / 2;
    for (int step = 0; item->is_folded && !has_zoomed_in && step < FOLDED_ZOOM_STEPS; step++)
        time_axis_zoom(&view->axis, true);

    if (view->axis.left != before.left || view->axis.cell_ns != before.cell_ns)
        g_array_append_val(view->zooms, before);
}

bool timeline_move_cursor(TimelineView *view, const TimelineItem *item, Action action)
{
    const Chart *chart = timeline_view_chart(view, view->thread);
    uint32_t page = (uint32_t)MAX(view->graph.height, 2);
    switch (action) {
    case ACTION_LEFT:
    case ACTION_RIGHT:
        step_sideways(view, chart, item, action == ACTION_LEFT ? BACKWARDS : FORWARDS);
        return true;
    case ACTION_UP:
    case ACTION_DOWN:
        step_levels(view, chart, action == ACTION_UP ? BACKWARDS : FORWARDS, 1);
        return true;
    case ACTION_HALF_PAGE_UP:
    case ACTION_HALF_PAGE_DOWN:
        step_levels(view, chart, action == ACTION_HALF_PAGE_UP ? BACKWARDS : FORWARDS, page / 2);
        return true;
    case ACTION_PAGE_UP:
    case ACTION_PAGE_DOWN:
        step_levels(view, chart, action == ACTION_PAGE_UP ? BACKWARDS : FORWARDS, page);
        return true;
    case ACTION_FIRST:
    case ACTION_LAST:
        step_levels(view, chart, action == ACTION_FIRST ? BACKWARDS : FORWARDS, chart_row_count(chart));
        return true;
    case ACTION_OPEN:
        zoom_to_item(view, item);
        return true;
    default:
        return false;
    }
}

static uint64_t time_under(const TimelineView *view, const Mouse *mouse)
{
    return time_axis_time(&view->axis, CLAMP(mouse->x - view->graph.x, 0, view->axis.width - 1));
}

bool timeline_take_mouse(void *data, const Mouse *mouse)
{
    TimelineView *view = data;
    if (view->rows->len == 0 || !rect_contains(view->graph, mouse->x, mouse->y))
        return false;

    uint64_t time = time_under(view, mouse);
    if (mouse->kind == MOUSE_WHEEL_UP || mouse->kind == MOUSE_WHEEL_DOWN) {
        time_axis_go(&view->axis, time);
        time_axis_zoom(&view->axis, mouse->kind == MOUSE_WHEEL_UP);
        return true;
    }

    // The first click may have scrolled the chart, so the second takes the item that it chose.
    if (mouse->kind == MOUSE_DOUBLE_CLICK)
        return true;

    guint index = (guint)(mouse->y - view->graph.y);
    if (index >= view->rows->len)
        return false;
    ScreenRow row = g_array_index(view->rows, ScreenRow, index);
    const Chart *chart = timeline_view_chart(view, row.thread);

    // An item fills a cell if it contains the cell's last time, or else if it lies within the cell.
    uint64_t last = time + view->axis.cell_ns - 1;
    const TimelineItem *item = chart ? chart_nearest(chart, row.depth, last) : NULL;
    if (item && (item->end < time || item->start > last))
        item = NULL;
    timeline_go_to_time(view, row.thread, time);
    timeline_view_point(view, item);
    return true;
}

void timeline_take_drag(void *data, const Mouse *from, const Mouse *to)
{
    TimelineView *view = data;
    if (view->rows->len == 0 || !rect_contains(view->graph, from->x, from->y) || from->x == to->x)
        return;

    uint64_t first = time_under(view, from), second = time_under(view, to);
    g_array_append_val(view->zooms, view->axis);
    timeline_show_time(view, MIN(first, second), MAX(first, second) + view->axis.cell_ns);
}
