#include "decode/image/sorted.h"

static int compare_keys(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

void sorted_order(GArray *rows)
{
    g_array_sort(rows, compare_keys);
}

void *sorted_floor(const GArray *rows, uint64_t key)
{
    if (!rows->len || *(const uint64_t *)rows->data > key)
        return NULL;
    size_t row_size = g_array_get_element_size((GArray *)rows);
    char *row = rows->data;
    for (size_t count = rows->len; count > 1; count -= count / 2) {
        char *middle = row + count / 2 * row_size;
        row = *(const uint64_t *)middle <= key ? middle : row;
    }
    return row;
}

void *sorted_holder(const GArray *rows, uint64_t address)
{
    uint64_t *row = sorted_floor(rows, address);
    return row && address < row[1] ? row : NULL;
}
