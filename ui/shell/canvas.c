#include "ui/shell/canvas.h"

#define EXPLANATION_WIDTH 68

static int within(int value, int limit)
{
    return MAX(0, MIN(value, limit));
}

Rect rect_take_top(Rect *area, int height)
{
    Rect part = *area;
    part.height = within(height, area->height);
    area->y += part.height;
    area->height -= part.height;
    return part;
}

Rect rect_take_bottom(Rect *area, int height)
{
    height = within(height, area->height);
    area->height -= height;
    return (Rect){.x = area->x, .y = area->y + area->height, .width = area->width, .height = height};
}

Rect rect_take_left(Rect *area, int width)
{
    Rect part = *area;
    part.width = within(width, area->width);
    area->x += part.width;
    area->width -= part.width;
    return part;
}

Rect rect_take_right(Rect *area, int width)
{
    width = within(width, area->width);
    area->width -= width;
    return (Rect){.x = area->x + area->width, .y = area->y, .width = width, .height = area->height};
}

Rect rect_inset(Rect area, int columns, int rows)
{
    return rect_centre(area, area.width - 2 * columns, area.height - 2 * rows);
}

Rect rect_centre(Rect area, int width, int height)
{
    width = within(width, area.width);
    height = within(height, area.height);
    return (Rect){.x = area.x + (area.width - width) / 2,
                  .y = area.y + (area.height - height) / 2,
                  .width = width,
                  .height = height};
}

bool rect_contains(Rect area, int x, int y)
{
    return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

static void draw_box_row(Rect area, int row, Role role, const char *left, const char *fill, const char *right)
{
    Pen pen = pen_at(area, row);
    pen_text(&pen, role, left);
    pen_repeat(&pen, *fill == ' ' ? ROLE_TEXT : role, area.width - 2, fill);
    pen_text(&pen, role, right);
}

Rect canvas_box(Rect area, const char *title, bool has_focus)
{
    Role role = has_focus ? ROLE_ACCENT : ROLE_BORDER;
    for (int row = 1; row < area.height - 1; row++)
        draw_box_row(area, row, role, "│", " ", "│");
    draw_box_row(area, area.height - 1, role, "└", "─", "┘");
    draw_box_row(area, 0, role, "┌", "─", "┐");

    if (title) {
        Pen pen = pen_at(rect_inset(area, 1, 0), 0);
        pen_text(&pen, role, " ");
        pen.end--; // keeps a cell for the space after the title
        pen_name(&pen, has_focus ? ROLE_STRONG : ROLE_TEXT, title);
        pen.end++;
        pen_text(&pen, role, " ");
    }
    return rect_inset(area, 1, 1);
}

void canvas_box_note(Rect area, Role role, const char *note)
{
    Pen row = pen_at(rect_inset(area, 1, 0), 0);
    Pen pen = pen_take_right(&row, MIN(text_width(note) + 2, area.width * 2 / 3));
    pen_format(&pen, role, " %s ", note);
}

// Whether the word at the start of `text` fits a line of its own. If not, it must be broken anyway, and may
// as well begin on the current line.
static bool word_fits(const char *text, int width)
{
    g_autofree char *word = g_strndup(text, strcspn(text, " \n"));
    return text_width(word) <= width;
}

// The length in bytes of the first line of `text`: as much as fits, up to a space if there is one. It is 0
// only for an empty line.
static size_t line_length(const char *text, int width)
{
    size_t length = 0, last_space = 0;
    int full_width = width;
    while (text[length] && text[length] != '\n') {
        // One character: its first byte, and UTF-8's continuation bytes.
        size_t size = 1;
        while (size < 4 && (text[length + size] & 0xc0) == 0x80)
            size++;
        if (text[length] == ' ')
            last_space = length;

        g_autofree char *character = g_strndup(text + length, size);
        width -= text_width(character);
        if (width < 0 && length > 0)
            return last_space && word_fits(text + last_space + 1, full_width) ? last_space : length;
        length += size;
    }
    return length;
}

GPtrArray *text_wrap(const char *text, int width)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    while (*text) {
        size_t length = line_length(text, width);
        g_ptr_array_add(lines, g_strndup(text, length));
        text += length;
        if (*text == ' ' || *text == '\n')
            text++;
    }
    return lines;
}

int canvas_paragraph(Rect area, Role role, const char *text)
{
    g_autoptr(GPtrArray) lines = text_wrap(text, area.width);
    for (guint i = 0; i < lines->len; i++) {
        Pen pen = pen_at(area, (int)i);
        pen_text(&pen, role, lines->pdata[i]);
    }
    return (int)lines->len;
}

void canvas_explain(Rect area, const char *reason, const char *advice)
{
    int width =
        MIN(MAX(text_width(reason), advice ? text_width(advice) : 0), MIN(EXPLANATION_WIDTH, area.width - 2));

    // An area without rows only measures.
    Rect measure = {.width = width};
    int reason_rows = canvas_paragraph(measure, ROLE_TEXT, reason);
    int advice_rows = advice ? 1 + canvas_paragraph(measure, ROLE_TEXT, advice) : 0;

    Rect block = rect_centre(area, width, reason_rows + advice_rows);
    canvas_paragraph(rect_take_top(&block, reason_rows + 1), ROLE_STRONG, reason);
    if (advice)
        canvas_paragraph(block, ROLE_TEXT, advice);
}
