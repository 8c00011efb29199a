// A time axis: a window onto the trace's time that is a row of cells wide, with a cursor. Start with all
// zeros.
#pragma once

#include "model/session/session.h"
#include "ui/shell/canvas.h"

typedef struct {
    uint64_t start, end; // the extent of all that there is to see, half-open
    uint64_t left;       // the time of the first cell
    uint64_t cell_ns;
    uint64_t cursor;
    int width;
    bool is_zoomed; // otherwise it shows everything at any width
} TimeAxis;

void time_axis_set_extent(TimeAxis *axis, uint64_t start, uint64_t end);
void time_axis_set_width(TimeAxis *axis, int width);

// The time at which a cell starts, and the cell that contains a time: -1 or `width` if it is out of sight.
uint64_t time_axis_time(const TimeAxis *axis, int cell);
int time_axis_cell(const TimeAxis *axis, uint64_t time);

// These two move the cursor, and the window follows.
void time_axis_go(TimeAxis *axis, uint64_t time);
void time_axis_step(TimeAxis *axis, int cells);
// Moves the window, and the cursor stays in its cell.
void time_axis_pan(TimeAxis *axis, int cells);
// Halves or doubles the time per cell. The cursor stays in its cell.
void time_axis_zoom(TimeAxis *axis, bool closer);
// Zooms so that [from, to) fills the window, but for a margin.
void time_axis_show(TimeAxis *axis, uint64_t from, uint64_t to);

// Draws two rows: the times, and a line with the cursor and the range [from, to), which may be empty.
void time_axis_draw(const TimeAxis *axis, const Session *session, Rect area, uint64_t from, uint64_t to);
