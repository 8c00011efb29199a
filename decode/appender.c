#include "decode/appender.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FIRST_ROWS = 16,
    MOST_ROWS_A_STEP = 1024,
    LARGE_ARRAY_BYTES = 8 << 20,
};

// Filling fresh memory costs a fault for each page, which huge pages save. The advice covers all of the
// allocation's pages, since realloc() can move a mapping without copying it only while it is in one piece.
static void advise_huge_pages(char *allocation)
{
    size_t before = (uintptr_t)allocation % (size_t)getpagesize();
    madvise(allocation - before, before + malloc_usable_size(allocation), MADV_HUGEPAGE);
}

void appender_grow(Appender *appender)
{
    // GLib doubles the allocation when it must, so a small step here wastes no memory.
    GArray *rows = appender->rows;
    size_t size_before = malloc_usable_size(rows->data);
    g_array_set_size(rows, rows->len + MIN(rows->len + FIRST_ROWS, MOST_ROWS_A_STEP));

    size_t size = malloc_usable_size(rows->data);
    if (size != size_before && size >= LARGE_ARRAY_BYTES)
        advise_huge_pages(rows->data);
}
