// Drawing by role onto clipped rectangles. Views never call curses.
//
// Text is UTF-8 and may contain any bytes: control and invalid bytes are drawn as escapes. Widths are in
// cells. Write symbols such as ▸ ─ µ × as they are; outside UTF-8 locales glyphs.c replaces each by an ASCII
// character.
#pragma once

#include <glib.h>
#include <stdbool.h>

// What something is, not how it looks: theme.c decides that, for colour and monochrome terminals.
typedef enum {
    ROLE_TEXT,
    ROLE_DIM, // addresses, units, whatever matters least
    ROLE_STRONG,
    ROLE_HEADING, // of a column or section
    ROLE_BORDER,
    ROLE_ACCENT, // markers, and the border of the pane that has the keys
    ROLE_KEY,
    ROLE_FUNCTION,
    ROLE_SOURCE, // FILE:LINE
    ROLE_NUMBER,
    ROLE_BRANCH,
    ROLE_GOOD,
    ROLE_WARNING,  // uncertain, partial
    ROLE_ERROR,    // gaps, faults, missing binaries
    ROLE_SELECTED, // part of the shared selection
    ROLE_BAR,
    ROLE_TITLE,
    ROLE_TITLE_STRONG,
    ROLE_TITLE_SELECTION,
    ROLE_TAB,
    ROLE_SYSTEM_CALL, // has a background
    ROLE_SHRANK_MUCH, // these five have a background; see role_change()
    ROLE_SHRANK,
    ROLE_UNCHANGED,
    ROLE_GREW,
    ROLE_GREW_MUCH,
    ROLE_HEAT,                    // the first of HEAT_LEVELS; see role_heat()
    ROLE_SERIES = ROLE_HEAT + 5,  // the first of SERIES_COLOURS; see role_series()
    ROLE_FLAME = ROLE_SERIES + 6, // the first of FLAME_COLOURS, which have a background
    ROLE_COUNT = ROLE_FLAME + 6,
} Role;

#define HEAT_LEVELS (ROLE_SERIES - ROLE_HEAT)
#define SERIES_COLOURS (ROLE_FLAME - ROLE_SERIES)
#define FLAME_COLOURS (ROLE_COUNT - ROLE_FLAME)

#define CHANGE_LEVELS (ROLE_GREW_MUCH - ROLE_UNCHANGED)

// From -CHANGE_LEVELS to CHANGE_LEVELS.
Role role_change(int level);
// From cold at 0 to hot at 1.
Role role_heat(double fraction);
// Tells neighbours apart, such as threads.
Role role_series(unsigned index);

// In cells of the screen. Width and height may be 0, never less.
typedef struct {
    int x, y, width, height;
} Rect;

// Each of these four cuts a part off `area`, or as much as there is, and returns the part.
Rect rect_take_top(Rect *area, int height);
Rect rect_take_bottom(Rect *area, int height);
Rect rect_take_left(Rect *area, int width);
Rect rect_take_right(Rect *area, int width);

Rect rect_inset(Rect area, int columns, int rows);
Rect rect_centre(Rect area, int width, int height);
bool rect_contains(Rect area, int x, int y);

// Blanks the area, draws a border with the title (or NULL) in it, and returns the inside.
Rect canvas_box(Rect area, const char *title, bool has_focus);
// Text at the right end of a box's top border.
void canvas_box_note(Rect area, Role role, const char *note);
// Wraps at spaces and newlines. Returns how many rows the text needs, even if the area has fewer.
int canvas_paragraph(Rect area, Role role, const char *text);
// For a view with nothing to show: why, and what to do about it (or NULL), in the middle of the area.
void canvas_explain(Rect area, const char *reason, const char *advice);

typedef enum {
    HIGHLIGHT_NONE,
    HIGHLIGHT_CURSOR,
    HIGHLIGHT_RESTING, // the cursor of a pane that does not have the keys
} Highlight;

// A pen writes one row from left to right, and nothing past `end`.
typedef struct {
    int x, y, end;
    Highlight highlight;
} Pen;

// A pen for a row outside the area writes nothing.
Pen pen_at(Rect area, int row);
// The same, after filling the row with the highlight.
Pen pen_highlighted(Rect area, int row, Highlight highlight);
int pen_room(const Pen *pen);
// Cuts the next, or the last, `width` cells off the pen's row, and returns a pen for them: a column.
Pen pen_take(Pen *pen, int width);
Pen pen_take_right(Pen *pen, int width);

// Text that does not fit ends in an ellipsis.
void pen_text(Pen *pen, Role role, const char *text);
void pen_format(Pen *pen, Role role, const char *format, ...) G_GNUC_PRINTF(3, 4);
// For a function's name or a path. A name that does not fit is shortened by name_fit(), and then loses its
// middle.
void pen_name(Pen *pen, Role role, const char *name);
// Each moves on by exactly `width` cells.
void pen_left(Pen *pen, Role role, int width, const char *text);
void pen_right(Pen *pen, Role role, int width, const char *text);
void pen_repeat(Pen *pen, Role role, int width, const char *glyph);
void pen_bar(Pen *pen, Role role, int width, double fraction);
void pen_skip(Pen *pen, int width);
// One cell of a histogram or lane: blank at 0, and visible for anything above.
void pen_level(Pen *pen, Role role, double fraction);

// The cells that curses takes for the text. Unlike escape_width(), this depends on the terminal's locale.
int text_width(const char *text);
// The lines (char *) of a paragraph that is wrapped to `width` cells. The caller frees the array.
GPtrArray *text_wrap(const char *text, int width);
