#include "ui/views/calls/draw.h"

#include "model/calls/follow.h"
#include "ui/views/calls/comparison.h"
#include "ui/views/calls/histogram.h"
#include "ui/views/calls/rows.h"
#include "ui/views/text/advice.h"

#define LEAST_NAME_WIDTH 22
#define SPARKLINE_WIDTH 16
#define SIDE_PANES_FROM 160
#define SIDE_PANES_WIDTH 78
#define HISTOGRAM_FROM_HEIGHT 16
#define LEAST_HISTOGRAM_HEIGHT 8

typedef enum {
    COLUMN_SLOW = LATENCY_ORDER_COUNT,
    COLUMN_PARTIAL,
    COLUMN_SPARKLINE,
} ExtraColumn;

// The columns of the list of functions, from left to right. A narrow screen keeps the column that the list is
// sorted by, and then those with the lowest ranks.
static const struct {
    const char *heading;
    unsigned figure; // a LatencyOrder or an ExtraColumn
    int width, rank;
} columns[] = {
    {"Calls", LATENCY_BY_CALLS, 8, 0},
    {"Partial", COLUMN_PARTIAL, 8, 9},
    {"Median", LATENCY_BY_MEDIAN, FIGURE_WIDTH, 1},
    {"p99", LATENCY_BY_P99, FIGURE_WIDTH, 3},
    {"Max", LATENCY_BY_MAX, FIGURE_WIDTH, 2},
    {"Total", LATENCY_BY_TOTAL, FIGURE_WIDTH, 6},
    {"Off CPU", LATENCY_BY_OFF_CPU, FIGURE_WIDTH, 7},
    {"Slow", COLUMN_SLOW, 8, 4},
    {"Excess", LATENCY_BY_EXCESS, FIGURE_WIDTH, 5},
    {"", COLUMN_SPARKLINE, SPARKLINE_WIDTH + 2, 8},
};

// What the drawing functions of the list of functions share during one frame.
typedef struct {
    const Calls *view;
    bool shows[G_N_ELEMENTS(columns)];
    int name_width;
    uint64_t most_excess; // of any function
} FunctionsPainter;

static FunctionsPainter plan_columns(const Calls *view, int width)
{
    FunctionsPainter painter = {.view = view, .name_width = width - 1};
    for (int rank = -1; rank < (int)G_N_ELEMENTS(columns); rank++) {
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            int own_rank = columns[i].figure == view->order ? -1 : columns[i].rank;
            bool fits = painter.name_width - columns[i].width >= MAX(LEAST_NAME_WIDTH, width / 4);
            if (own_rank == rank && fits) {
                painter.shows[i] = true;
                painter.name_width -= columns[i].width;
            }
        }
    }

    for (guint i = 0; i < view->table->functions->len; i++)
        painter.most_excess = MAX(painter.most_excess, ((Latency *)view->table->functions->pdata[i])->excess);
    return painter;
}

static uint64_t figure_value(const Latency *latency, unsigned figure)
{
    if (figure == COLUMN_SLOW)
        return latency->slow_count;
    if (figure == COLUMN_PARTIAL)
        return latency->partial;
    return latency_figure(latency, figure);
}

// "-" stands for a figure that is not known, and a blank for a zero that is of no interest.
static Quantity describe_figure(const LatencyTable *table, const Latency *latency, unsigned figure)
{
    uint64_t value = figure_value(latency, figure);
    if (figure == LATENCY_BY_OFF_CPU && !table->clock.knows_off_cpu)
        return (Quantity){"-"};
    if (value == 0 && (figure >= LATENCY_BY_OFF_CPU || figure == LATENCY_BY_EXCESS))
        return (Quantity){""};

    bool is_count = figure == LATENCY_BY_CALLS || figure >= COLUMN_SLOW;
    if (is_count)
        return measure_quantity(MEASURE_INSTRUCTIONS, value);
    if (latency->histogram.count == 0)
        return (Quantity){"-"};

    // Shorter than the clock can tell.
    if (value == 0) {
        Quantity below = {"<"};
        g_strlcat(below.text, measure_quantity(table->measure, table->resolution).text, sizeof below.text);
        return below;
    }
    return measure_quantity(figure == LATENCY_BY_OFF_CPU ? MEASURE_ELAPSED : table->measure, value);
}

static void draw_sparkline(const LatencyTable *table, const Latency *latency, Pen *pen)
{
    Scale scale = latency_table_scale(table, SPARKLINE_WIDTH);
    g_autofree double *heights = histogram_heights(&latency->histogram, &scale);
    unsigned first_slow = scale_column(&scale, latency->slow_above);

    pen_skip(pen, 2);
    for (unsigned i = 0; i < scale.columns; i++)
        pen_level(pen, latency->slow_count > 0 && i >= first_slow ? role_heat(1) : ROLE_BAR, heights[i]);
}

static void draw_function(void *data, size_t row, Pen *pen)
{
    const FunctionsPainter *painter = data;
    const LatencyTable *table = painter->view->table;
    const Latency *latency = table->functions->pdata[row];
    Pen name = pen_take(pen, painter->name_width);
    pen_skip(&name, 1);
    pen_name(&name, latency->histogram.count > 0 ? ROLE_TEXT : ROLE_DIM, latency->label);

    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        unsigned figure = columns[i].figure;
        Role role = figure == COLUMN_PARTIAL ? ROLE_DIM : ROLE_TEXT;
        if (latency->excess > 0 && (figure == COLUMN_SLOW || figure == LATENCY_BY_EXCESS))
            role = role_heat((double)latency->excess / (double)painter->most_excess);
        if (painter->shows[i] && figure == COLUMN_SPARKLINE)
            draw_sparkline(table, latency, pen);
        else if (painter->shows[i])
            pen_right(pen, role, columns[i].width, describe_figure(table, latency, figure).text);
    }
}

static void draw_sparkline_heading(const LatencyTable *table, Pen *pen)
{
    pen_skip(pen, 2);
    pen_left(pen, ROLE_DIM, SPARKLINE_WIDTH / 2, measure_quantity(table->measure, table->least).text);
    pen_right(pen, ROLE_DIM, SPARKLINE_WIDTH / 2, measure_quantity(table->measure, table->most).text);
}

static void draw_function_headings(const FunctionsPainter *painter, Pen pen)
{
    const Calls *view = painter->view;
    pen_left(&pen, ROLE_HEADING, painter->name_width,
             view->order == LATENCY_BY_NAME ? " Function▾" : " Function");
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        g_autofree char *heading =
            g_strconcat(columns[i].figure == view->order ? "▾" : "", columns[i].heading, NULL);
        if (painter->shows[i] && columns[i].figure == COLUMN_SPARKLINE)
            draw_sparkline_heading(view->table, &pen);
        else if (painter->shows[i])
            pen_right(&pen, ROLE_HEADING, columns[i].width, heading);
    }
}

static Rect open_box(const Calls *view, Rect box, const char *title, bool has_focus)
{
    Rect inside = canvas_box(box, title, has_focus);
    if (has_focus && (view->job || view->comparing))
        canvas_box_note(box, ROLE_WARNING, view->job ? "timing…" : "comparing…");
    return inside;
}

static void draw_functions(Calls *view, Rect box)
{
    g_autofree char *title =
        g_strdup_printf("Functions, by %s per call", measure_words(view->table->measure));
    Rect area = open_box(view, box, title, view->pane == PANE_FUNCTIONS);
    FunctionsPainter painter = plan_columns(view, area.width);
    draw_function_headings(&painter, pen_at(rect_take_top(&area, 1), 0));
    list_draw(&view->lists[PANE_FUNCTIONS], area, view->pane == PANE_FUNCTIONS, draw_function, &painter);
}

static void draw_slow_call(void *view, size_t row, Pen *pen)
{
    calls_draw_call(view, &g_array_index(calls_function(view)->slowest, Call, row), pen);
}

static void draw_slowest(Calls *view, Rect box)
{
    const Latency *latency = calls_function(view);
    bool has_focus = view->pane == PANE_SLOWEST;
    g_autofree char *title = g_strdup_printf("Slowest calls of %s", latency->label);
    Rect area = open_box(view, box, has_focus ? title : "Slowest calls", has_focus);
    if (latency->slowest->len == 0)
        return;

    calls_draw_call_headings(view, pen_at(rect_take_top(&area, 1), 0));
    if (area.height > 2)
        calls_draw_baseline(view, calls_baseline(view), pen_at(rect_take_top(&area, 1), 0));

    if (!has_focus)
        view->lists[PANE_SLOWEST] = (List){.count = latency->slowest->len};
    list_draw(&view->lists[PANE_SLOWEST], area, has_focus, draw_slow_call, view);
}

static void draw_if_it_fits(Pen *pen, Role role, const char *text)
{
    if (text_width(text) <= pen_room(pen))
        pen_text(pen, role, text);
}

static void draw_footer(const LatencyTable *table, Rect row)
{
    Pen pen = pen_at(row, 0);
    g_autofree char *clock = call_clock_describe(table->clock);
    clock[0] = g_ascii_toupper(clock[0]);
    pen_format(&pen, table->clock.timing < TIMING_TICKS ? ROLE_WARNING : ROLE_DIM, " %s.", clock);

    if (notes_length(table->notes) > 0) {
        const Note *first = notes_at(table->notes, 0);
        g_autofree char *warning = g_strdup_printf(" %c%s: %s.", g_ascii_toupper(first->cause[0]),
                                                   first->cause + 1, quantity_count(first->count).text);
        draw_if_it_fits(&pen, ROLE_WARNING, warning);
    }
    if (table->clock.timing >= TIMING_TICKS && !table->clock.knows_off_cpu)
        draw_if_it_fits(&pen, ROLE_WARNING, " Time off the CPU was not recorded.");
    draw_if_it_fits(&pen, ROLE_DIM, " Median and p99 are within " HISTOGRAM_ERROR ".");
}

static void explain_source(const Recording *recording, Rect area)
{
    const char *samples = "Samples do not show where calls begin and end.";
    const char *advice = "Record every call and return, with their times, by\n  " CALLS_RECORD_COMMAND;
    if (recording->streams->len == 0)
        canvas_explain(area, recording->samples->len > 0 ? samples : "This recording contains no trace.",
                       advice);
    else if (recording->pt.has_flow)
        advice_explain(area, samples, "Press %s to choose the PT event.",
                       action_key(VIEW_CALLS, ACTION_CHOOSE_EVENT).text);
    else
        canvas_explain(area, "This trace was recorded without branches.", advice);
}

static void explain_emptiness(const Calls *view, Rect area)
{
    const Session *session = shell_session(view->shell);
    const Selection *selection = shell_selection(view->shell);
    if (!calls_check_source(session, selection, NULL))
        explain_source(session->recording, area);
    else if (view->job)
        canvas_explain(area, "Timing calls…", NULL);
    else if (view->failure)
        canvas_explain(area, view->failure, NULL);
    else if (!selection_is_everything(selection))
        advice_clear_selection(area, "No call lies in the selection.");
    else
        advice_explain(area, "None of the code that ran could be followed.",
                       "Press %s to see which binaries are missing.", action_view_key(VIEW_INFO).text);
}

void calls_draw(void *data, Rect area)
{
    Calls *view = data;
    for (CallsPane pane = 0; pane < PANE_COUNT; pane++)
        view->lists[pane].area = (Rect){0}; // a list that is not drawn takes no clicks

    if (!calls_function(view)) {
        explain_emptiness(view, canvas_box(area, "Calls", true));
        return;
    }

    if (area.height >= HISTOGRAM_FROM_HEIGHT)
        draw_footer(view->table, rect_take_bottom(&area, 1));

    if (view->pane >= PANE_CALLEES) {
        calls_draw_comparison(view, area);
    } else if (area.width >= SIDE_PANES_FROM) {
        Rect side = rect_take_right(&area, SIDE_PANES_WIDTH);
        draw_functions(view, area);
        if (side.height >= HISTOGRAM_FROM_HEIGHT)
            calls_draw_histogram(view, rect_take_top(&side, MAX(side.height / 3, LEAST_HISTOGRAM_HEIGHT)));
        draw_slowest(view, side);
    } else {
        if (area.height >= HISTOGRAM_FROM_HEIGHT)
            calls_draw_histogram(view, rect_take_bottom(&area, MAX(area.height / 3, LEAST_HISTOGRAM_HEIGHT)));
        if (view->pane == PANE_FUNCTIONS)
            draw_functions(view, area);
        else
            draw_slowest(view, area);
    }
}
