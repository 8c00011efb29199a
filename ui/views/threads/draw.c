#include "ui/views/threads/draw.h"

#include "model/text/quantity.h"
#include "model/waits/wait.h"
#include "ui/views/text/advice.h"

#define RULER_ROWS 2
#define MARK_WIDTH 2
#define WIDE 130 // from here on there are more columns

// What the drawing functions share during one frame.
typedef struct {
    const Threads *view;
    const Selection *selection;
    int name_width;
    bool is_wide;
    size_t most_samples;               // in any cell in sight
    uint64_t longest_ns;               // of the lane's executions
    uint64_t pending_from, pending_to; // the range that is being chosen; both 0 if there is none
} ThreadsPainter;

static const SampleRef *sample_of(const Threads *view, const LaneItem *item)
{
    return &g_array_index(view->session->recording->samples, SampleRef, item->index);
}

static bool is_item_selected(const ThreadsPainter *painter, const LaneItem *item)
{
    const Threads *view = painter->view;
    const Schedule *schedule = view->session->schedule;
    return view->lanes->options.of_samples
               ? selection_has_sample(painter->selection, schedule, sample_of(view, item))
               : selection_has_execution(painter->selection, schedule, item->index);
}

static bool is_listed(const GArray *ids, int32_t id)
{
    return ids->len > 0 && selection_list_has(ids, id);
}

static void draw_mark(Pen *pen, bool is_marked)
{
    pen_left(pen, ROLE_SELECTED, MARK_WIDTH, is_marked ? "●" : "");
}

static LaneStretch measure_cell(const Threads *view, const Lane *lane, int cell)
{
    return lane_measure(view->lanes, lane, time_axis_time(&view->axis, cell),
                        time_axis_time(&view->axis, cell + 1));
}

// A cell with many items takes its colour from one of a few in its middle, a selected one if there is one.
static LaneItem typical_item(const ThreadsPainter *painter, const Lane *lane, LaneStretch stretch,
                             bool *is_selected)
{
    enum {
        MOST_TRIED = 8
    };
    LaneItem item = {0};
    *is_selected = false;
    for (size_t tried = 0; tried < MIN(stretch.count, MOST_TRIED) && !*is_selected; tried++) {
        size_t row = stretch.first_row + (stretch.count / 2 + tried) % stretch.count;
        item = lane_item(painter->view->lanes, lane, row);
        *is_selected = is_item_selected(painter, &item);
    }
    return item;
}

static void draw_cell(const ThreadsPainter *painter, const Lane *lane, int cell, Pen *pen)
{
    const Threads *view = painter->view;
    uint64_t from = time_axis_time(&view->axis, cell), to = time_axis_time(&view->axis, cell + 1);
    bool is_pending = from < painter->pending_to && to > painter->pending_from;
    bool is_cursor = cell == time_axis_cell(&view->axis, view->axis.cursor);
    pen->highlight = HIGHLIGHT_NONE;

    LaneStretch stretch = measure_cell(view, lane, cell);
    if (stretch.count == 0) {
        pen_repeat(pen, ROLE_BORDER, 1, is_cursor ? "│" : " ");
        return;
    }

    bool is_selected;
    LaneItem item = typical_item(painter, lane, stretch, &is_selected);
    is_selected &= from < painter->selection->to_time && to > painter->selection->from_time;

    Role role = ROLE_BORDER;
    if (is_cursor)
        role = ROLE_STRONG;
    else if (is_pending)
        role = ROLE_SELECTED;
    else if (is_selected)
        role = role_series(item.thread);

    if (item.is_vague || !(view->lanes->options.of_samples || view->session->schedule->has_switches))
        pen_repeat(pen, role, 1, "░");
    else if (view->lanes->options.of_samples)
        pen_level(pen, role, (double)stretch.count / (double)painter->most_samples);
    else
        pen_level(pen, role, (double)MAX(stretch.running_ns, 1) / (double)view->axis.cell_ns);
}

// A column of numbers right of the lanes.
typedef struct {
    const char *heading;
    int width;
    Quantity value;
    Role role;
} LaneFigure;

enum {
    MOST_FIGURES = 4
};

// Fills in a lane's figures, and returns their count. Every lane has the same columns.
static size_t lane_figures(const ThreadsPainter *painter, const Lane *lane, LaneFigure *figures)
{
    const Lanes *lanes = painter->view->lanes;
    bool is_pt = lanes->options.event == NO_INDEX, has_executions = !lanes->options.of_samples;
    Quantity pending = {"…"};
    size_t count = 0;

    if (painter->is_wide && has_executions) {
        figures[count++] = (LaneFigure){"Executions", 12, quantity_count(lane->items->len), ROLE_TEXT};
        bool is_known = painter->view->session->schedule->has_switches && lane->items->len > 0 &&
                        !lane_item(lanes, lane, 0).is_vague;
        Quantity running = is_known ? quantity_duration(lane->running_ns) : (Quantity){""};
        figures[count++] = (LaneFigure){"On CPU", 10, running, ROLE_TEXT};
    }

    if (!is_pt) {
        uint64_t samples = has_executions ? lane->samples : lane->items->len;
        Quantity value = painter->is_wide ? quantity_count(samples) : quantity_short_count(samples);
        figures[count++] = (LaneFigure){"Samples", 9, value, ROLE_TEXT};
    } else if (!painter->is_wide) {
        figures[count++] = (LaneFigure){
            "Instr", 8, lanes->stats ? quantity_short_count(lane->instructions) : pending, ROLE_TEXT};
    } else {
        figures[count++] = (LaneFigure){
            "Instructions", 16, lanes->stats ? quantity_count(lane->instructions) : pending, ROLE_TEXT};
        figures[count++] = (LaneFigure){"Gaps", 8, lanes->stats ? quantity_short_count(lane->gaps) : pending,
                                        lane->gaps ? ROLE_ERROR : ROLE_DIM};
    }
    return count;
}

// Takes the figures' room from the right end of the row.
static void draw_figures(const ThreadsPainter *painter, const Lane *lane, Pen *pen, bool as_headings)
{
    LaneFigure figures[MOST_FIGURES];
    pen_take_right(pen, 1);
    for (size_t i = lane_figures(painter, lane, figures); i-- > 0;) {
        Pen column = pen_take_right(pen, figures[i].width);
        pen_right(&column, as_headings ? ROLE_HEADING : figures[i].role, figures[i].width,
                  as_headings ? figures[i].heading : figures[i].value.text);
    }
}

static void draw_lane(void *data, size_t row, Pen *pen)
{
    const ThreadsPainter *painter = data;
    const Threads *view = painter->view;
    const Lane *lane = threads_lane(view, row);
    const Thread *thread =
        lane->thread == NO_INDEX ? NULL : schedule_thread(view->session->schedule, lane->thread);

    draw_mark(pen, thread ? is_listed(painter->selection->tids, thread->tid) ||
                                is_listed(painter->selection->pids, thread->pid)
                          : is_listed(painter->selection->cpus, lane->cpu));

    Pen name = pen_take(pen, painter->name_width);
    bool has_crashed = thread && shell_crash(view->shell, lane->thread);
    pen_name(&name, has_crashed ? ROLE_ERROR : ROLE_TEXT, threads_lane_name(view, lane).text);
    pen_left(pen, ROLE_ERROR, 1, has_crashed ? "✗" : "");
    draw_figures(painter, lane, pen, false);

    if (!threads_are_timed(view))
        pen_text(pen, ROLE_DIM, "no times were recorded");
    for (int cell = 0; cell < view->graph.width; cell++)
        draw_cell(painter, lane, cell, pen);
}

// The list scrolls only when it is drawn, so the lanes near the cursor stand in for those in sight.
static size_t most_samples_in_a_cell(const Threads *view, int rows)
{
    size_t most = 1, cursor = view->lane_list.cursor;
    size_t end = MIN(view->lane_list.count, cursor + (size_t)rows);
    for (size_t row = cursor - MIN(cursor, (size_t)rows); row < end; row++)
        for (int cell = 0; cell < view->graph.width; cell++)
            most = MAX(most, measure_cell(view, threads_lane(view, row), cell).count);
    return most;
}

static int widest_name(const Threads *view)
{
    enum {
        MOST_MEASURED = 200
    };
    int width = (int)strlen("Thread");
    for (size_t row = 0; row < MIN(view->lane_list.count, MOST_MEASURED); row++)
        width = MAX(width, text_width(threads_lane_name(view, threads_lane(view, row)).text));
    return width;
}

static void draw_time_note(const ThreadsPainter *painter, Rect box)
{
    const Threads *view = painter->view;
    if (view->range_anchor != NO_TIME) {
        g_autofree char *note = g_strdup_printf(
            "range of %s · %s ends it, %s cancels",
            quantity_duration(painter->pending_to - painter->pending_from).text,
            action_key(VIEW_THREADS, ACTION_SELECT_RANGE).text, action_key(VIEW_THREADS, ACTION_BACK).text);
        canvas_box_note(box, ROLE_SELECTED, note);
        return;
    }

    Label cursor = label_time(view->session, view->axis.cursor, view->axis.cell_ns);
    g_autofree char *note =
        g_strdup_printf("▼ %s · %s a cell", cursor.text, quantity_duration(view->axis.cell_ns).text);
    canvas_box_note(box, ROLE_DIM, note);
}

static void draw_lanes(Threads *view, ThreadsPainter *painter, Rect box)
{
    bool by_cpu = view->lanes->options.by_cpu;
    Rect area = canvas_box(box, by_cpu ? "CPUs" : "Threads", !view->items_have_focus);
    painter->name_width = MIN(widest_name(view), area.width / 4);
    Rect ruler = rect_take_top(&area, threads_are_timed(view) && area.height > RULER_ROWS ? RULER_ROWS : 1);

    Pen headings = pen_at(ruler, ruler.height - 1);
    pen_skip(&headings, MARK_WIDTH);
    pen_left(&headings, ROLE_HEADING, painter->name_width + 1, by_cpu ? "CPU" : "Thread");
    draw_figures(painter, threads_lane(view, 0), &headings, true);

    view->graph = (Rect){0};
    if (threads_are_timed(view)) {
        view->graph = (Rect){.x = headings.x,
                             .y = ruler.y,
                             .width = pen_room(&headings),
                             .height = ruler.height + area.height};
        time_axis_set_width(&view->axis, view->graph.width);
        const Selection *selection = painter->selection;
        uint64_t from = selection->from_time, to = selection->to_time;
        if (view->range_anchor != NO_TIME) {
            threads_pending_range(view, &from, &to);
            painter->pending_from = from;
            painter->pending_to = to;
        }

        bool is_all_time = from == NO_TIME && to == END_OF_TIME;
        Rect scale = view->graph;
        scale.height = ruler.height;
        time_axis_draw(&view->axis, view->session, scale, from, is_all_time ? from : to);
        draw_time_note(painter, box);
    }

    if (view->lanes->options.of_samples)
        painter->most_samples = most_samples_in_a_cell(view, area.height);
    list_draw(&view->lane_list, area, !view->items_have_focus, draw_lane, painter);
}

// The columns of the list of items.
enum {
    ID_WIDTH = 7,
    CPU_WIDTH = 5,
    START_WIDTH = 15,
    DURATION_WIDTH = 10,
    INSTRUCTIONS_WIDTH = 14,
    GAPS_WIDTH = 6,
    ENDING_WIDTH = 19,
    BAR_WIDTH = 16,
};

static void draw_item_start(const ThreadsPainter *painter, const LaneItem *item, int32_t cpu, uint64_t start,
                            Pen *pen)
{
    const Threads *view = painter->view;
    pen_right(pen, ROLE_DIM, ID_WIDTH, quantity_count((uint64_t)item->index + 1).text);
    if (view->lanes->options.by_cpu) {
        pen_skip(pen, 2);
        Pen name = pen_take(pen, painter->name_width);
        pen_name(&name, role_series(item->thread),
                 label_thread(schedule_thread(view->session->schedule, item->thread)).text);
    } else {
        pen_right(pen, ROLE_TEXT, CPU_WIDTH, cpu == NO_ID ? "?" : quantity_count((uint64_t)cpu).text);
    }
    pen_right(pen, ROLE_TEXT, START_WIDTH, label_time(view->session, start, 1).text);
}

static const char *wait_name(const Wait *wait)
{
    if (wait->is_for_recorder)
        return "paused";
    return wait->is_runnable ? "preempted" : "blocked";
}

// Draws how the execution ended, and for how long the thread then waited.
static void draw_ending(const Session *session, uint32_t index, Pen pen)
{
    const Execution *execution = schedule_execution(session->schedule, index);
    Wait wait;
    if (execution->end_bound != BOUND_RECORDED) {
        pen_text(&pen, ROLE_DIM, schedule_bound_name(execution->end_bound));
    } else if (execution->precedes_hole) {
        pen_text(&pen, ROLE_DIM, "not recorded");
    } else if (wait_after(session, index, &wait)) {
        pen_text(&pen, ROLE_DIM, wait_name(&wait));
        Quantity duration = quantity_duration(wait.to - wait.from);
        if (wait.to != END_OF_TIME && text_width(duration.text) < pen_room(&pen))
            pen_format(&pen, ROLE_TEXT, " %s", duration.text);
    } else if (wait_exit_time(session, execution->thread, execution->start) <= execution->end) {
        pen_text(&pen, ROLE_DIM, "ended");
    } else {
        pen_text(&pen, ROLE_DIM, execution->preempted ? "preempted" : "switched out");
    }
}

// NULL unless the execution is known to have blocked somewhere.
static const char *blocked_in(const Threads *view, uint32_t execution)
{
    const char *name = item_names_find(&view->item_names, execution);
    return name && *name ? name : NULL;
}

static void draw_execution(const ThreadsPainter *painter, const LaneItem *item, Pen *pen)
{
    const Threads *view = painter->view;
    const Execution *execution = schedule_execution(view->session->schedule, item->index);
    draw_mark(pen, is_listed(painter->selection->executions, (int32_t)item->index));
    draw_item_start(painter, item, execution->cpu, execution->start, pen);

    bool is_known = execution->start_bound != BOUND_UNKNOWN && execution->end_bound != BOUND_UNKNOWN;
    pen_right(pen, ROLE_TEXT, DURATION_WIDTH,
              is_known ? quantity_duration(item->end - item->start).text : "?");

    if (view->lanes->options.event == NO_INDEX) {
        const FlowCount *flow = view->lanes->stats ? &view->lanes->stats->executions[item->index] : NULL;
        pen_right(pen, ROLE_TEXT, INSTRUCTIONS_WIDTH, flow ? quantity_count(flow->instructions).text : "…");
        pen_right(pen, ROLE_ERROR, GAPS_WIDTH, flow && flow->gaps ? quantity_count(flow->gaps).text : "");
    }

    pen_skip(pen, 2);
    if (painter->is_wide) {
        pen_bar(pen, is_item_selected(painter, item) ? role_series(item->thread) : ROLE_BORDER, BAR_WIDTH,
                is_known ? (double)(item->end - item->start) / (double)painter->longest_ns : 0);
        pen_skip(pen, 2);
    }
    const GArray *executions = schedule_thread(view->session->schedule, item->thread)->executions;
    const char *crash = shell_crash(view->shell, item->thread);
    if (crash && item->index == g_array_index(executions, uint32_t, executions->len - 1))
        pen_format(pen, ROLE_ERROR, "✗ crashed: %s", crash);
    else if (pen_room(pen) >= ENDING_WIDTH / 2)
        draw_ending(view->session, item->index, pen_take(pen, ENDING_WIDTH));

    if (painter->is_wide && blocked_in(view, item->index))
        pen_text(pen, ROLE_TEXT, blocked_in(view, item->index));
}

static void draw_sample(const ThreadsPainter *painter, const LaneItem *item, Pen *pen)
{
    const Threads *view = painter->view;
    const SampleRef *ref = sample_of(view, item);
    draw_mark(pen, false);
    draw_item_start(painter, item, ref->cpu, ref->time, pen);

    g_auto(Sample) sample = {0};
    recording_read_sample(view->session->recording, ref, &sample);
    pen_right(pen, ROLE_TEXT, DURATION_WIDTH, quantity_count(sample.branch_count).text);
    pen_right(pen, ROLE_TEXT, DURATION_WIDTH - 2, quantity_count(sample.frame_count).text);

    const char *name = item_names_find(&view->item_names, item->index);
    pen_skip(pen, 2);
    pen_name(pen, ROLE_TEXT, name ? name : "…");
    if (sample.repeat > 1)
        pen_format(pen, ROLE_NUMBER, "  × %s", quantity_count(sample.repeat).text);
}

static void draw_item(void *data, size_t row, Pen *pen)
{
    const ThreadsPainter *painter = data;
    const Threads *view = painter->view;
    LaneItem item = lane_item(view->lanes, threads_lane(view, view->lane_list.cursor), row);
    if (view->lanes->options.of_samples)
        draw_sample(painter, &item, pen);
    else
        draw_execution(painter, &item, pen);
}

static void draw_item_headings(const ThreadsPainter *painter, Pen pen)
{
    LaneOptions options = painter->view->lanes->options;
    pen_right(&pen, ROLE_HEADING, MARK_WIDTH + ID_WIDTH, "ID");
    if (options.by_cpu)
        pen_left(&pen, ROLE_HEADING, 2 + painter->name_width, "  Thread");
    else
        pen_right(&pen, ROLE_HEADING, CPU_WIDTH, "CPU");

    pen_right(&pen, ROLE_HEADING, START_WIDTH, options.of_samples ? "Time" : "Start");
    pen_right(&pen, ROLE_HEADING, DURATION_WIDTH, options.of_samples ? "Branches" : "Duration");

    if (options.of_samples) {
        pen_right(&pen, ROLE_HEADING, DURATION_WIDTH - 2, "Frames");
        pen_text(&pen, ROLE_HEADING, "  Function");
        return;
    }

    if (options.event == NO_INDEX) {
        pen_right(&pen, ROLE_HEADING, INSTRUCTIONS_WIDTH, "Instructions");
        pen_right(&pen, ROLE_HEADING, GAPS_WIDTH, "Gaps");
    }
    pen_skip(&pen, painter->is_wide ? BAR_WIDTH + 4 : 2);
    if (pen_room(&pen) >= ENDING_WIDTH / 2)
        pen_left(&pen, ROLE_HEADING, ENDING_WIDTH, "End");
    if (painter->is_wide && options.event == NO_INDEX)
        pen_text(&pen, ROLE_HEADING, "Blocked in");
}

static void draw_items(Threads *view, ThreadsPainter *painter, Rect box)
{
    const Lane *lane = threads_lane(view, view->lane_list.cursor);
    bool of_samples = view->lanes->options.of_samples, by_cpu = view->lanes->options.by_cpu;
    g_autofree char *title = g_strdup_printf("%s %s %s", of_samples ? "Samples" : "Executions",
                                             by_cpu ? "on" : "of", threads_lane_name(view, lane).text);
    Rect area = canvas_box(box, title, view->items_have_focus);
    if (lane->items->len == 0) {
        view->item_list.area = (Rect){0};
        if (of_samples)
            advice_explain(area, "None were recorded.", "Press %s to look at another event.",
                           action_key(VIEW_THREADS, ACTION_CHOOSE_EVENT).text);
        else
            canvas_explain(area, "None were recorded.", NULL);
        return;
    }

    g_autofree char *note = g_strdup_printf("%s of %s", quantity_count(view->item_list.cursor + 1).text,
                                            quantity_count(lane->items->len).text);
    canvas_box_note(box, ROLE_DIM, note);

    painter->name_width = painter->is_wide ? 24 : 16;
    painter->longest_ns = MAX(lane->longest_ns, 1);
    draw_item_headings(painter, pen_at(rect_take_top(&area, 1), 0));
    list_draw(&view->item_list, area, view->items_have_focus, draw_item, painter);

    if (of_samples || view->lanes->options.event == NO_INDEX)
        item_names_want(&view->item_names, of_samples, lane->items, view->item_list.top,
                        view->item_list.top + (size_t)area.height);

    // Without room for the column, the lower border tells where the current execution blocked.
    const char *where =
        of_samples ? NULL : blocked_in(view, lane_item(view->lanes, lane, view->item_list.cursor).index);
    if (where && !painter->is_wide) {
        Pen border = pen_at(rect_inset(box, 1, 0), box.height - 1);
        pen_format(&border, ROLE_TEXT, " blocked: %s ", where);
    }
}

static void explain_emptiness(const Threads *view, Rect area)
{
    if (view->lanes->options.by_cpu || view->session->recording->streams->len == 0)
        canvas_explain(area, "This recording contains no trace and no samples.", ADVICE_RECORD);
    else
        advice_explain(area, "The trace contains no flow of any thread.",
                       "Press %s to show every task, or %s to see what was lost.",
                       action_key(VIEW_THREADS, ACTION_ALL_TASKS).text, action_view_key(VIEW_INFO).text);
}

void threads_draw(void *data, Rect area)
{
    enum {
        LEAST_LIST_ROWS = 5
    };
    Threads *view = data;
    if (!threads_lane(view, 0)) {
        Rect inside = canvas_box(area, "Threads", true);
        if (view->lanes)
            explain_emptiness(view, inside);
        return;
    }

    ThreadsPainter painter = {
        .view = view, .selection = shell_selection(view->shell), .is_wide = area.width >= WIDE};

    // The lanes get up to two thirds of the rows. Without room for both panes, the focused one gets all.
    int wanted =
        (int)MIN(view->lane_list.count, (size_t)area.height) + 2 + (threads_are_timed(view) ? RULER_ROWS : 1);
    int lane_rows = MIN(wanted, area.height * 2 / 3);
    if (area.height - lane_rows < LEAST_LIST_ROWS)
        lane_rows = view->items_have_focus ? 0 : area.height;

    view->lane_list.area = view->item_list.area = view->graph = (Rect){0};
    if (lane_rows > 0)
        draw_lanes(view, &painter, rect_take_top(&area, lane_rows));
    if (area.height > 0)
        draw_items(view, &painter, area);
}
