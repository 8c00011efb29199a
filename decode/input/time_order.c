#include "decode/input/time_order.h"

#include <stdint.h>
#include <string.h>

static int compare_times(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void time_order_sort(GArray *items)
{
    size_t size = g_array_get_element_size(items);
    for (size_t i = 1; i < items->len; i++)
        if (compare_times(items->data + (i - 1) * size, items->data + i * size) > 0) {
            g_array_sort(items, compare_times);
            return;
        }
}
