// The cursor and scrolling of a list whose rows the view draws itself. Start with all zeros.
#pragma once

#include "ui/shell/view.h"

typedef struct {
    size_t count, cursor, top;
    Rect area; // where it was last drawn
} List;

void list_set_count(List *list, size_t count);
// Puts the cursor on a row, which comes to the middle if it was out of sight.
void list_jump(List *list, size_t row);

// Calls `draw_row` for each row in sight, with a pen that has the cursor's highlight. A list that is longer
// than the area gets a scroll bar in the column right of it, where a box has its border.
typedef void ListDrawRow(void *data, size_t row, Pen *pen);
void list_draw(List *list, Rect area, bool has_focus, ListDrawRow *draw_row, void *data);

// Handles up, down, paging, first and last. False for other actions.
bool list_act(List *list, Action action);
// A click moves the cursor and the wheel scrolls. False if the mouse is elsewhere, or on no row.
bool list_mouse(List *list, const Mouse *mouse);

// Moves to the next row, wrapping around, for which `matches` is true. False if there is none.
typedef bool ListMatches(void *data, size_t row, const char *text);
bool list_search(List *list, const char *text, Direction direction, ListMatches *matches, void *data);

// Whether `text` contains `searched`. Case matters only if `searched` has a capital letter.
bool search_matches(const char *text, const char *searched);
