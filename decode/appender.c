#include "decode/appender.h"

#include "decode/pages.h"

#include <malloc.h>

enum {
    FIRST_ROWS = 16,
    MOST_ROWS_A_STEP = 1024,
};

void appender_grow(Appender *appender)
{
    // GLib doubles the allocation when it must, so a small step here wastes no memory.
    GArray *rows = appender->rows;
    size_t size_before = malloc_usable_size(rows->data);
    g_array_set_size(rows, rows->len + MIN(rows->len + FIRST_ROWS, MOST_ROWS_A_STEP));
    if (malloc_usable_size(rows->data) != size_before)
        pages_prefer_huge(rows->data);
}
