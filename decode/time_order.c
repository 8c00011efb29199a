#include "decode/time_order.h"

#include <stdint.h>
#include <string.h>

// A merge sort that moves only what overlaps. perf writes long runs in order, each of which overlaps just the
// runs of other CPUs around it, so this is several times quicker than a general sort.
typedef struct {
    char *items;
    size_t size;
    char *spare; // room for half of them
} Sorting;

static uint64_t time_of(const char *item)
{
    return *(const uint64_t *)item;
}

static char *item_at(const Sorting *sorting, size_t index)
{
    return sorting->items + index * sorting->size;
}

static size_t first_later(const Sorting *sorting, size_t low, size_t high, uint64_t time)
{
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (time_of(item_at(sorting, middle)) <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void merge(const Sorting *sorting, size_t first, size_t middle, size_t end)
{
    size_t size = sorting->size;
    const char *right = item_at(sorting, middle), *right_end = item_at(sorting, end);
    if (time_of(right - size) <= time_of(right))
        return;
    char *out = item_at(sorting, first_later(sorting, first, middle, time_of(right)));
    const char *left = memcpy(sorting->spare, out, (size_t)(right - out)), *left_end = left + (right - out);
    for (; left < left_end && right < right_end; out += size) {
        const char **next = time_of(right) < time_of(left) ? &right : &left;
        memcpy(out, *next, size);
        *next += size;
    }
    memcpy(out, left, (size_t)(left_end - left));
}

static void sort(const Sorting *sorting, size_t first, size_t end)
{
    if (end - first < 2)
        return;
    size_t middle = first + (end - first) / 2;
    sort(sorting, first, middle);
    sort(sorting, middle, end);
    merge(sorting, first, middle, end);
}

void time_order_sort(GArray *items)
{
    size_t size = g_array_get_element_size(items);
    g_autofree char *spare = g_malloc_n(items->len / 2, size);
    sort(&(Sorting){items->data, size, spare}, 0, items->len);
}
