#include "ui/shell/list.h"

#define WHEEL_ROWS 3

static size_t page_rows(const List *list)
{
    return (size_t)MAX(list->area.height, 1);
}

// The row that lies `by` rows from `row`, within 0 and `last`.
static size_t moved(size_t row, ptrdiff_t by, size_t last)
{
    return by < 0 && row < (size_t)-by ? 0 : MIN(row + (size_t)by, last);
}

static size_t last_row(const List *list)
{
    return list->count ? list->count - 1 : 0;
}

// The top row when the list is scrolled to its end.
static size_t last_top(const List *list)
{
    return list->count - MIN(list->count, page_rows(list));
}

void list_set_count(List *list, size_t count)
{
    list->count = count;
    list->cursor = MIN(list->cursor, last_row(list));
}

void list_jump(List *list, size_t row)
{
    list->cursor = MIN(row, last_row(list));
    if (list->cursor < list->top || list->cursor >= list->top + page_rows(list))
        list->top = moved(list->cursor, -(ptrdiff_t)page_rows(list) / 2, last_top(list));
}

static void draw_scroll_bar(const List *list, bool has_focus)
{
    size_t rows = page_rows(list);
    size_t length = MAX(1, rows * rows / list->count);
    size_t start = (list->top * (rows - length) + last_top(list) / 2) / last_top(list);

    Rect track = {
        .x = list->area.x + list->area.width, .y = list->area.y, .width = 1, .height = list->area.height};
    for (size_t row = start; row < start + length; row++) {
        Pen pen = pen_at(track, (int)row);
        pen_text(&pen, has_focus ? ROLE_ACCENT : ROLE_DIM, "┃");
    }
}

void list_draw(List *list, Rect area, bool has_focus, ListDrawRow *draw_row, void *data)
{
    // Scroll no further than keeps the cursor in sight.
    list->area = area;
    size_t lowest_top = moved(list->cursor, 1 - (ptrdiff_t)page_rows(list), SIZE_MAX);
    list->top = MIN(MAX(list->top, lowest_top), MIN(list->cursor, last_top(list)));

    Highlight cursor = has_focus ? HIGHLIGHT_CURSOR : HIGHLIGHT_RESTING;
    for (size_t row = list->top; row < MIN(list->count, list->top + (size_t)area.height); row++) {
        Pen pen =
            pen_highlighted(area, (int)(row - list->top), row == list->cursor ? cursor : HIGHLIGHT_NONE);
        draw_row(data, row, &pen);
    }

    if (last_top(list) > 0)
        draw_scroll_bar(list, has_focus);
}

static void scroll(List *list, ptrdiff_t rows)
{
    list->top = moved(list->top, rows, last_top(list));
    list->cursor = moved(list->cursor, rows, last_row(list));
}

bool list_act(List *list, Action action)
{
    ptrdiff_t page = (ptrdiff_t)page_rows(list);
    switch (action) {
    case ACTION_UP:
    case ACTION_DOWN:
        list->cursor = moved(list->cursor, action == ACTION_UP ? -1 : 1, last_row(list));
        return true;
    case ACTION_PAGE_UP:
    case ACTION_PAGE_DOWN:
        scroll(list, action == ACTION_PAGE_UP ? -page : page);
        return true;
    case ACTION_HALF_PAGE_UP:
    case ACTION_HALF_PAGE_DOWN:
        scroll(list, (action == ACTION_HALF_PAGE_UP ? -page - 1 : page + 1) / 2);
        return true;
    case ACTION_FIRST:
    case ACTION_LAST:
        list->cursor = action == ACTION_FIRST ? 0 : last_row(list);
        return true;
    default:
        return false;
    }
}

bool list_mouse(List *list, const Mouse *mouse)
{
    if (!rect_contains(list->area, mouse->x, mouse->y))
        return false;

    if (mouse->kind == MOUSE_WHEEL_UP || mouse->kind == MOUSE_WHEEL_DOWN) {
        scroll(list, mouse->kind == MOUSE_WHEEL_UP ? -WHEEL_ROWS : WHEEL_ROWS);
        return true;
    }

    size_t row = list->top + (size_t)(mouse->y - list->area.y);
    if (row >= list->count)
        return false;
    list->cursor = row;
    return true;
}

bool list_search(List *list, const char *text, Direction direction, ListMatches *matches, void *data)
{
    for (size_t step = 1; step <= list->count; step++) {
        size_t row = (list->cursor + (direction == FORWARDS ? step : list->count - step)) % list->count;
        if (matches(data, row, text)) {
            list_jump(list, row);
            return true;
        }
    }
    return false;
}

bool search_matches(const char *text, const char *searched)
{
    for (const char *at = searched; *at; at++)
        if (g_ascii_isupper(*at))
            return strstr(text, searched);
    return strcasestr(text, searched);
}
