#include "ui/views/calls/histogram.h"

#define LABEL_SPACING 12

static Scale scale_for(const Calls *view, const Latency *latency, int width)
{
    // The scale reaches at least to the limit for slow calls. A narrow spread would look like a wide one if
    // it filled the scale.
    return (Scale){
        .least = histogram_quantile(&latency->histogram, 0),
        .most = MAX(latency->histogram.most, latency->slow_above),
        .resolution = view->table->resolution,
        .columns = (unsigned)width,
    };
}

static void draw_bars(const Latency *latency, const Scale *scale, Rect area)
{
    g_autofree double *heights = histogram_heights(&latency->histogram, scale);
    unsigned first_slow = latency->slow_count > 0 ? scale_column(scale, latency->slow_above) : scale->columns;

    for (int row = 0; row < area.height; row++) {
        Pen pen = pen_at(area, area.height - 1 - row);
        for (unsigned i = 0; i < scale->columns; i++) {
            double part = heights[i] * area.height - row;
            Role role = i >= first_slow ? role_heat(1) : ROLE_BAR;
            if (part >= 1)
                pen_text(&pen, role, "█");
            else
                pen_level(&pen, role, MAX(part, 0));
        }
    }
}

// Draws an arrow under a column, with a word to its right, or else to its left. `taken` marks the row's used
// cells; a marker that would touch them is left out.
static void draw_marker(Rect row, bool *taken, unsigned column, Role role, const char *word)
{
    int at = (int)column, width = text_width(word);
    int first = at + width + 2 <= row.width ? at : at - width - 1;
    for (int i = MAX(first - 1, 0); i < MIN(first + width + 3, row.width); i++)
        if (taken[i] || first < 0)
            return;

    memset(taken + first, true, (size_t)width + 2);
    Pen pen = pen_at(row, 0);
    pen_skip(&pen, first);
    pen_format(&pen, role, first == at ? "▴ %s" : "%s ▴", word);
}

static void draw_markers(const Calls *view, const Latency *latency, const Scale *scale, Rect row)
{
    g_autofree bool *taken = g_new0(bool, scale->columns);
    if (view->pane == PANE_SLOWEST)
        draw_marker(row, taken, scale_column(scale, call_measure(calls_call(view), view->table->measure)),
                    ROLE_ACCENT, "this call");
    draw_marker(row, taken, scale_column(scale, latency->median), ROLE_GOOD, "median");
    draw_marker(row, taken, scale_column(scale, latency->p99), ROLE_TEXT, "p99");
}

static void draw_axis(Measure measure, const Scale *scale, Rect row)
{
    Pen pen = pen_at(row, 0);
    Quantity most = measure_quantity(measure, scale->most);
    Pen last = pen_take_right(&pen, text_width(most.text) + 1);
    pen_format(&last, ROLE_DIM, "%s▕", most.text);

    for (unsigned column = 0; pen_room(&pen) >= FIGURE_WIDTH; column += LABEL_SPACING) {
        Pen label = pen_take(&pen, LABEL_SPACING);
        pen_format(&label, ROLE_DIM, "▏%s", measure_quantity(measure, scale_value(scale, column)).text);
    }
}

static void draw_summary(const LatencyTable *table, const Latency *latency, Rect row)
{
    Pen pen = pen_at(row, 0);
    const Histogram *histogram = &latency->histogram;
    Quantity limit = measure_quantity(table->measure, latency->slow_above);

    if (latency->slow_count > 0)
        pen_format(&pen, role_heat(1), "%s of %s (%s) over %s", quantity_count(latency->slow_count).text,
                   quantity_of(histogram->count, "call").text,
                   quantity_percent(latency->slow_count, histogram->count).text, limit.text);
    else
        pen_format(&pen, ROLE_TEXT, "%s, none slow", quantity_of(histogram->count, "call").text);

    if (table->clock.knows_off_cpu && latency->off_cpu > 0)
        pen_format(&pen, ROLE_TEXT, " · %s off the CPU in all", quantity_duration(latency->off_cpu).text);
    if (latency->partial > 0)
        pen_format(&pen, ROLE_WARNING, " · %s partial", quantity_count(latency->partial).text);
}

void calls_draw_histogram(const Calls *view, Rect box)
{
    const Latency *latency = calls_function(view);
    Rect area = rect_inset(canvas_box(box, latency->label, false), 1, 0);
    if (latency->histogram.count == 0) {
        g_autofree char *reason = g_strdup_printf("%s, without a start or an end to time.",
                                                  quantity_of(latency->partial, "partial call").text);
        canvas_explain(area, reason, "The trace, the selection or a gap cuts such calls.");
        return;
    }

    canvas_box_note(box, ROLE_DIM, "log scales");
    Scale scale = scale_for(view, latency, area.width);
    draw_summary(view->table, latency, rect_take_top(&area, 1));
    draw_axis(view->table->measure, &scale, rect_take_bottom(&area, 1));
    draw_markers(view, latency, &scale, rect_take_bottom(&area, 1));
    draw_bars(latency, &scale, area);
}
