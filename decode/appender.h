// Fills a GArray with millions of rows. g_array_append_val() divides and calls memcpy() for each row, which
// costs more than many a loop that makes the rows.
#pragma once

#include <glib.h>

// Until appender_finish(), the array is longer than `count`, and must not be changed in other ways.
typedef struct {
    GArray *rows;
    guint count;
} Appender;

static inline Appender appender_start(GArray *rows)
{
    return (Appender){.rows = rows, .count = rows->len};
}

// Only for appender_add().
void appender_grow(Appender *appender);

// The place of a new row, which the caller fills.
static inline void *appender_add(Appender *appender, size_t row_size)
{
    if (G_UNLIKELY(appender->count == appender->rows->len))
        appender_grow(appender);
    return appender->rows->data + row_size * appender->count++;
}

#define APPEND(appender, type, row) (*(type *)appender_add(appender, sizeof(type)) = (row))

// Cuts the array to the rows that were added, and returns it.
static inline GArray *appender_finish(const Appender *appender)
{
    return g_array_set_size(appender->rows, appender->count);
}
