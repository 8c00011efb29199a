#include "ui/views/timeline/draw.h"

#include "model/calls/clock.h"
#include "model/calls/follow.h"
#include "ui/shell/label.h"
#include "ui/views/text/advice.h"
#include "ui/views/timeline/boxes.h"

#define RULER_ROWS 2
#define RULER_FROM_HEIGHT 8
#define LEAST_CHART_ROWS 4 // with its heading
#define LEAST_LABEL_CELLS 4

// Names the thread, and the innermost of the callers that are scrolled out above.
static void draw_heading(const TimelineView *view, const Chart *chart, const TimelineItem *focus,
                         uint32_t top_depth, Pen pen)
{
    const Thread *thread = schedule_thread(view->session->schedule, chart->thread);
    pen_text(&pen, chart->thread == view->thread ? ROLE_KEY : ROLE_HEADING, label_thread(thread).text);
    if (!focus) {
        pen_text(&pen, ROLE_DIM, "  no calls at this time");
        return;
    }

    g_autoptr(GString) callers = g_string_new(NULL);
    for (uint32_t depth = top_depth; depth-- > 0;) {
        const TimelineItem *caller = chart_nearest(chart, depth, focus->start);
        g_autofree char *step = g_strconcat(" › ", caller ? timeline_item_name(view, caller) : "?", NULL);
        if (text_width(step) + text_width(callers->str) + text_width(" › 999 more") > pen_room(&pen)) {
            pen_format(&pen, ROLE_DIM, " › %s more", quantity_count(depth + 1).text);
            break;
        }
        g_string_prepend(callers, step);
    }
    pen_text(&pen, ROLE_DIM, callers->str);
}

static void add_screen_row(TimelineView *view, uint32_t thread, uint32_t depth)
{
    ScreenRow row = {.thread = thread, .depth = depth};
    g_array_append_val(view->rows, row);
}

// How many rows say something: those with a label, one of slivers to show that more lies below, and the
// cursor's.
static uint32_t count_telling_rows(const TimelineView *view, const Chart *chart)
{
    uint32_t count = chart_rows_with_items_of(chart, LEAST_LABEL_CELLS * view->axis.cell_ns) + 1;
    const TimelineItem *cursor = chart->thread == view->thread ? timeline_view_item(view) : NULL;
    if (cursor)
        count = MAX(count, cursor->depth + 1);
    return MIN(count, chart_row_count(chart));
}

// A chart that is too deep for its area shows the rows around the cursor, or around the end of its trunk.
static void draw_chart(TimelineView *view, const Chart *chart, Rect area)
{
    const TimelineItem *cursor = chart->thread == view->thread ? timeline_view_item(view) : NULL;
    const TimelineItem *focus = cursor ? cursor : chart_trunk_end(chart);
    uint32_t rows = (uint32_t)area.height - 1, count = chart_row_count(chart);
    uint32_t telling = count_telling_rows(view, chart);
    uint32_t top_depth =
        focus ? MIN(focus->depth - MIN(focus->depth, rows / 4), telling - MIN(telling, rows)) : 0;

    Pen heading = pen_at(area, 0);
    if (top_depth + rows < count) {
        g_autofree char *more = g_strdup_printf(" ↓ %s more ", quantity_count(count - top_depth - rows).text);
        Pen right = pen_take_right(&heading, text_width(more));
        pen_text(&right, ROLE_DIM, more);
    }
    draw_heading(view, chart, focus, top_depth, heading);
    add_screen_row(view, chart->thread, NO_INDEX);

    for (uint32_t row = 0; row < rows; row++) {
        timeline_draw_row(view, chart, top_depth + row, cursor, pen_at(area, 1 + (int)row));
        add_screen_row(view, chart->thread, top_depth + row);
    }
}

// Deals the rows out in turns to the charts that need more. Once each has a few, the cursor's gets two a
// turn. Returns how many are left.
static int share_rows(const TimelineView *view, int rows, const uint32_t wanted[MOST_CHARTS],
                      int heights[MOST_CHARTS])
{
    for (int before = -1; rows > 0 && rows != before;) {
        before = rows;
        for (guint i = 0; i < view->charts->len; i++) {
            const Chart *chart = view->charts->pdata[i];
            int needed = (int)MIN(wanted[i], (uint32_t)view->graph.height) + 1 - heights[i];
            int turn = chart->thread == view->thread && heights[i] >= LEAST_CHART_ROWS ? 2 : 1;
            int given = MIN(MIN(needed, rows), turn);
            heights[i] += given;
            rows -= given;
        }
    }
    return rows;
}

static void draw_charts(TimelineView *view, Rect area)
{
    uint32_t telling[MOST_CHARTS] = {0}, all[MOST_CHARTS] = {0};
    for (guint i = 0; i < view->charts->len; i++) {
        telling[i] = count_telling_rows(view, view->charts->pdata[i]);
        all[i] = chart_row_count(view->charts->pdata[i]);
    }

    int heights[MOST_CHARTS] = {0};
    int spare = share_rows(view, area.height, telling, heights);
    share_rows(view, spare, all, heights);

    for (guint i = 0; i < view->charts->len; i++)
        if (heights[i] > 0)
            draw_chart(view, view->charts->pdata[i], rect_take_top(&area, heights[i]));
}

static void draw_note(const TimelineView *view, Rect box)
{
    CallClock clock = call_clock(view->session);
    g_autoptr(GString) note = g_string_new(NULL);
    if (view->building)
        g_string_append(note, "following calls… · ");
    else if (timeline_view_chart(view, view->other_thread) &&
             view->query.thread_count < view->timeline->threads->len)
        g_string_append_printf(note, "2 of %u threads · ", view->timeline->threads->len);
    else if (view->query.thread_count < view->timeline->threads->len)
        g_string_append_printf(note, "thread %u of %u · ", timeline_view_rank(view) + 1,
                               view->timeline->threads->len);

    if (clock.timing < TIMING_TICKS)
        g_string_append(note, "coarse clock · ");
    else if (view->axis.cell_ns < clock.tick)
        g_string_append_printf(note, "%s a tick · ", quantity_duration(clock.tick).text);

    g_string_append_printf(note, "%s a cell", quantity_duration(view->axis.cell_ns).text);
    canvas_box_note(box, view->building ? ROLE_WARNING : ROLE_DIM, note->str);
}

// False if there is something to draw.
static bool explain_emptiness(const TimelineView *view, Rect area)
{
    const char *advice = "Record every call and return, with their times, by\n  ptview record -- PROGRAM";
    bool is_empty = view->timeline && view->timeline->threads->len == 0;
    if (!calls_check_source(view->session, shell_selection(view->shell), NULL))
        canvas_explain(area, "A timeline needs a PT trace with branches.", advice);
    else if (call_clock(view->session).timing == TIMING_NONE)
        canvas_explain(area, "This trace has no clock.", advice);
    else if (view->failure)
        canvas_explain(area, view->failure, NULL);
    else if (is_empty && !selection_is_everything(view->asked))
        advice_clear_selection(area, "The selection leaves no call to show.");
    else if (is_empty)
        advice_explain(area, "None of the code that ran could be followed.",
                       "Press %s to see which binaries are missing.", action_view_key(VIEW_INFO).text);
    else
        return false;
    return true;
}

static void draw_ruler(const TimelineView *view, Rect ruler)
{
    const Selection *selection = shell_selection(view->shell);
    const SelectedRange *range = shell_selected_range(view->shell);
    uint64_t from = selection->from_time, to = selection->to_time;
    if (range) {
        from = range->start;
        to = range->end + 1;
    } else if (from == NO_TIME && to == END_OF_TIME) {
        to = from;
    }
    time_axis_draw(&view->axis, view->session, ruler, from, to);
}

void timeline_view_draw(void *data, Rect area)
{
    TimelineView *view = data;
    g_array_set_size(view->rows, 0);
    Rect footer = rect_take_bottom(&area, 1), inside = canvas_box(area, "Timeline", true);
    if (explain_emptiness(view, inside))
        return;

    time_axis_set_width(&view->axis, inside.width);
    if (view->fit_from < view->fit_to)
        time_axis_show(&view->axis, view->fit_from, view->fit_to);
    view->fit_from = view->fit_to = NO_TIME;

    Rect ruler = rect_take_top(&inside, area.height >= RULER_FROM_HEIGHT ? RULER_ROWS : 0);
    view->graph = inside;
    timeline_view_update_charts(view, (guint)MAX(inside.height / LEAST_CHART_ROWS, 1));
    if (!view->charts) {
        canvas_explain(inside, "Following calls…", NULL);
        return;
    }

    draw_note(view, area);
    draw_ruler(view, ruler);
    draw_charts(view, inside);
    if (timeline_view_item(view))
        timeline_draw_facts(view, timeline_view_item(view), pen_at(footer, 0));
}
