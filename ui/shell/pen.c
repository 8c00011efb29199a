// The pen of canvas.h, which is the only code that puts text on the screen.
#include "ui/shell/canvas.h"

#include "ui/shell/glyphs.h"
#include "ui/shell/name_fit.h"
#include "ui/shell/theme.h"

#include <curses.h>
#include <math.h>

#define EIGHTHS 8
// A name with less room than this loses its end instead of its middle.
#define LEAST_ROOM_FOR_TAIL 18

Pen pen_at(Rect area, int row)
{
    bool is_inside = row >= 0 && row < area.height;
    return (Pen){.x = area.x, .y = area.y + row, .end = area.x + (is_inside ? area.width : 0)};
}

Pen pen_highlighted(Rect area, int row, Highlight highlight)
{
    Pen pen = pen_at(area, row);
    pen.highlight = highlight;
    Pen filler = pen;
    pen_repeat(&filler, ROLE_TEXT, area.width, " ");
    return pen;
}

int pen_room(const Pen *pen)
{
    return pen->end - pen->x;
}

static int fit(const Pen *pen, int width)
{
    return MAX(0, MIN(width, pen_room(pen)));
}

void pen_skip(Pen *pen, int width)
{
    pen->x += fit(pen, width);
}

Pen pen_take(Pen *pen, int width)
{
    Pen part = *pen;
    pen_skip(pen, width);
    part.end = pen->x;
    return part;
}

Pen pen_take_right(Pen *pen, int width)
{
    Pen part = *pen;
    pen->end -= fit(pen, width);
    part.x = pen->end;
    return part;
}

static int width_of(const wchar_t *glyphs, size_t count)
{
    return count ? wcswidth(glyphs, count) : 0;
}

int text_width(const char *text)
{
    g_autoptr(GArray) glyphs = glyphs_of(text);
    return width_of((wchar_t *)glyphs->data, glyphs->len);
}

// Curses reads one character past `count`, so `glyphs` must be longer than that.
static void put(Pen *pen, const wchar_t *glyphs, size_t count)
{
    if (count)
        mvaddnwstr(pen->y, pen->x, glyphs, (int)count);
    pen->x += width_of(glyphs, count);
}

// Text that does not fit gets an ellipsis, followed by up to `tail_width` cells from its end.
static void put_eliding(Pen *pen, Role role, const char *text, int tail_width)
{
    int room = pen_room(pen);
    if (room <= 0)
        return;

    g_autoptr(GArray) array = glyphs_of(text);
    const wchar_t *glyphs = (wchar_t *)array->data;
    theme_use(role, pen->highlight);
    if (width_of(glyphs, array->len) <= room) {
        put(pen, glyphs, array->len);
        return;
    }

    size_t head_end = 0, tail_start = array->len;
    int used = 1; // the ellipsis
    while (tail_width > 0 && used + wcwidth(glyphs[tail_start - 1]) <= tail_width)
        used += wcwidth(glyphs[--tail_start]);
    while (used + wcwidth(glyphs[head_end]) <= room)
        used += wcwidth(glyphs[head_end++]);

    put(pen, glyphs, head_end);
    put(pen, (wchar_t[]){glyphs_symbol("…"), 0}, 1);
    put(pen, glyphs + tail_start, array->len - tail_start);
}

void pen_text(Pen *pen, Role role, const char *text)
{
    put_eliding(pen, role, text, 0);
}

void pen_format(Pen *pen, Role role, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pen_text(pen, role, text);
}

void pen_name(Pen *pen, Role role, const char *name)
{
    g_autofree char *shorter = name_fit(name, pen_room(pen));

    // Parameters, dropped arguments and a closure's number say less than the name before them.
    bool keeps_tail =
        pen_room(pen) >= LEAST_ROOM_FOR_TAIL && !strpbrk(shorter, "({") && !g_str_has_suffix(shorter, "<…>");
    int tail_width = keeps_tail ? pen_room(pen) * 2 / 3 : 0;

    // Only its offset tells one function without a symbol from another.
    const char *offset = strstr(shorter, "+0x");
    int offset_width = offset ? text_width("…") + text_width(offset + strlen("+0x")) : 0;
    if (offset_width <= pen_room(pen))
        tail_width = MAX(tail_width, offset_width);
    put_eliding(pen, role, shorter, tail_width);
}

void pen_left(Pen *pen, Role role, int width, const char *text)
{
    Pen column = pen_take(pen, width);
    pen_text(&column, role, text);
}

void pen_right(Pen *pen, Role role, int width, const char *text)
{
    Pen column = pen_take(pen, width);
    pen_skip(&column, width - text_width(text));
    pen_text(&column, role, text);
}

void pen_repeat(Pen *pen, Role role, int width, const char *glyph)
{
    theme_use(role, pen->highlight);
    wchar_t symbol[] = {glyphs_symbol(glyph), 0};
    for (int end = pen->x + fit(pen, width); pen->x < end; pen->x++)
        mvaddwstr(pen->y, pen->x, symbol);
}

// Anything above 0 takes a step, so that little does not look like nothing.
static int steps_of(double fraction, int steps)
{
    return fraction > 0 ? MAX(1, (int)lround(MIN(fraction, 1) * steps)) : 0;
}

void pen_bar(Pen *pen, Role role, int width, double fraction)
{
    // A heavy line, since full blocks in neighbouring rows would run together.
    Pen column = pen_take(pen, width);
    int halves = steps_of(fraction, MAX(width, 0) * 2);
    pen_repeat(&column, role, halves / 2, "━");
    pen_repeat(&column, role, halves % 2, "╸");
}

void pen_level(Pen *pen, Role role, double fraction)
{
    // Without the full block, rows that touch stay apart.
    static const char *const levels[EIGHTHS] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    pen_repeat(pen, role, 1, levels[steps_of(fraction, EIGHTHS - 1)]);
}
