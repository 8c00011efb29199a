#include "ui/shell/time_axis.h"

#include "ui/shell/label.h"

// Rounds up to two significant digits, which keeps the times of cells, and so of a selected range, short.
static uint64_t round_up(uint64_t ns)
{
    uint64_t scale = 1;
    while (ns / scale >= 100)
        scale *= 10;

    if (ns % scale == 0 || ns > UINT64_MAX - scale)
        return MAX(ns, 1);
    return ns - ns % scale + scale;
}

// The time per cell at which `ns` fill the window.
static uint64_t cell_to_fit(const TimeAxis *axis, uint64_t ns)
{
    uint64_t width = (uint64_t)MAX(axis->width, 1);
    return round_up(ns / width + (ns % width != 0));
}

// Which cell contains the time, counting from the start of the extent rather than of the window.
static uint64_t cell_number(const TimeAxis *axis, uint64_t time)
{
    g_assert(axis->cell_ns > 0);
    return (time - axis->start) / axis->cell_ns;
}

// Scrolls the window so that `time` is in `cell`, as far as the extent allows.
static void scroll_to(TimeAxis *axis, uint64_t time, int cell)
{
    uint64_t number = cell_number(axis, time), cells = cell_number(axis, axis->end - 1) + 1;
    uint64_t first = number - MIN(number, (uint64_t)cell);
    axis->left = axis->start + MIN(first, cells - MIN(cells, (uint64_t)axis->width)) * axis->cell_ns;
}

static void set_scale(TimeAxis *axis, uint64_t cell_ns, uint64_t time, int cell)
{
    uint64_t widest = cell_to_fit(axis, axis->end - axis->start);
    axis->is_zoomed = cell_ns < widest;
    axis->cell_ns = MIN(cell_ns, widest);
    scroll_to(axis, time, cell);
}

// Keeps the zoom and the cursor after the extent or the width has changed.
static void refit(TimeAxis *axis)
{
    set_scale(axis, axis->is_zoomed ? axis->cell_ns : UINT64_MAX, MAX(axis->left, axis->start), 0);
    time_axis_go(axis, axis->cursor);
}

void time_axis_set_extent(TimeAxis *axis, uint64_t start, uint64_t end)
{
    axis->start = start;
    axis->end = MAX(end, start + 1);
    axis->width = MAX(axis->width, 1);
    refit(axis);
}

void time_axis_set_width(TimeAxis *axis, int width)
{
    axis->width = MAX(width, 1);
    refit(axis);
}

uint64_t time_axis_time(const TimeAxis *axis, int cell)
{
    return (uint64_t)MIN((__uint128_t)axis->left + (__uint128_t)cell * axis->cell_ns, END_OF_TIME);
}

int time_axis_cell(const TimeAxis *axis, uint64_t time)
{
    return time < axis->left ? -1 : (int)MIN((time - axis->left) / axis->cell_ns, (uint64_t)axis->width);
}

void time_axis_go(TimeAxis *axis, uint64_t time)
{
    axis->cursor = CLAMP(time, axis->start, axis->end - 1);
    int cell = time_axis_cell(axis, axis->cursor);
    if (cell < 0 || cell >= axis->width)
        scroll_to(axis, axis->cursor, axis->width / 2);
}

// The start of the cell that lies `cells` from the one with `time`, within the extent.
static uint64_t shifted(const TimeAxis *axis, uint64_t time, int cells)
{
    uint64_t number = cell_number(axis, time), distance = (uint64_t)ABS(cells);
    if (cells < 0)
        number -= MIN(number, distance);
    else
        number = MIN(number + distance, cell_number(axis, axis->end - 1));
    return axis->start + number * axis->cell_ns;
}

void time_axis_step(TimeAxis *axis, int cells)
{
    int cell = time_axis_cell(axis, axis->cursor) + cells;
    axis->cursor = shifted(axis, axis->cursor, cells);
    scroll_to(axis, axis->cursor, CLAMP(cell, 0, axis->width - 1));
}

void time_axis_pan(TimeAxis *axis, int cells)
{
    int cell = time_axis_cell(axis, axis->cursor);
    axis->cursor = shifted(axis, axis->cursor, cells);
    scroll_to(axis, axis->cursor, cell);
}

void time_axis_zoom(TimeAxis *axis, bool closer)
{
    uint64_t cell_ns = closer ? axis->cell_ns / 2 : MIN(axis->cell_ns, UINT64_MAX / 2) * 2;
    set_scale(axis, round_up(cell_ns), axis->cursor, time_axis_cell(axis, axis->cursor));
}

void time_axis_show(TimeAxis *axis, uint64_t from, uint64_t to)
{
    from = CLAMP(from, axis->start, axis->end - 1);
    to = CLAMP(to, from + 1, axis->end);

    uint64_t length = to - from, middle = from + length / 2;
    uint64_t margin = MIN(length / 8, UINT64_MAX - length);
    set_scale(axis, cell_to_fit(axis, length + margin), middle, axis->width / 2);
    time_axis_go(axis, axis->cursor >= from && axis->cursor < to ? axis->cursor : from);
}

// The time between ticks: 1, 2 or 5 times a power of ten, and far enough apart for the labels.
static uint64_t tick_distance(const TimeAxis *axis, const Session *session)
{
    Label widest = label_time(session, MIN(time_axis_time(axis, axis->width), axis->end), axis->cell_ns * 10);
    __uint128_t least = (__uint128_t)axis->cell_ns * (unsigned)(text_width(widest.text) + 3);

    uint64_t power = 1;
    while ((__uint128_t)power * 5 < least && power < UINT64_MAX / 50)
        power *= 10;

    if (power >= least)
        return power;
    return power * ((__uint128_t)power * 2 >= least ? 2 : 5);
}

static void draw_ticks(const TimeAxis *axis, const Session *session, Rect area)
{
    uint64_t distance = tick_distance(axis, session);
    uint64_t last = cell_number(axis, axis->end - 1) * axis->cell_ns;
    for (uint64_t tick = (axis->left - axis->start + distance - 1) / distance; tick <= last / distance;
         tick++) {
        uint64_t time = axis->start + tick * distance;
        int cell = time_axis_cell(axis, time);
        if (cell >= axis->width)
            break;

        Label label = tick ? label_time(session, time, distance) : (Label){"+0"};
        Pen text = pen_at(area, 0), line = pen_at(area, 1);
        pen_skip(&text, cell);
        pen_skip(&line, cell);
        // The label goes without its sign.
        if (text_width(label.text + 1) <= pen_room(&text))
            pen_text(&text, ROLE_DIM, label.text + 1);
        pen_text(&line, ROLE_BORDER, "┴");
    }
}

void time_axis_draw(const TimeAxis *axis, const Session *session, Rect area, uint64_t from, uint64_t to)
{
    Pen line = pen_at(area, 1);
    pen_repeat(&line, ROLE_BORDER, time_axis_cell(axis, axis->end - 1) + 1, "─");
    draw_ticks(axis, session, area);

    if (from < to) {
        int first = MAX(time_axis_cell(axis, from), 0);
        line = pen_at(area, 1);
        pen_skip(&line, first);
        pen_repeat(&line, ROLE_SELECTED, time_axis_cell(axis, MIN(to, axis->end) - 1) + 1 - first, "━");
    }

    line = pen_at(area, 1);
    pen_skip(&line, time_axis_cell(axis, axis->cursor));
    pen_text(&line, ROLE_KEY, "▼");
}
