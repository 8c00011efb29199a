#include "decode/sorted.h"

#include <stdbool.h>
#include <string.h>

#define DIGIT_BITS 8
#define DIGIT_VALUES (1 << DIGIT_BITS)

typedef struct {
    uint64_t key;
    size_t index;
} Keyed;

static void order_by_digit(const Keyed *from, Keyed *to, size_t count, unsigned shift)
{
    size_t starts[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].key >> shift) % DIGIT_VALUES + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % DIGIT_VALUES]++] = from[i];
}

// A radix sort. With comparisons, sorting took most of the time in which a large library opens.
void sorted_order(GArray *rows)
{
    size_t count = rows->len, row_size = g_array_get_element_size(rows);
    if (count < 2)
        return;
    g_autofree Keyed *keys = g_new(Keyed, count);
    uint64_t varying_bits = 0;
    bool is_in_order = true;
    for (size_t i = 0; i < count; i++) {
        keys[i] = (Keyed){*(const uint64_t *)(rows->data + i * row_size), i};
        varying_bits |= keys[i].key ^ keys[0].key;
        is_in_order &= !i || keys[i - 1].key <= keys[i].key;
    }
    if (is_in_order)
        return;
    g_autofree Keyed *spare = g_new(Keyed, count);
    for (unsigned shift = 0; shift < 64 && varying_bits >> shift; shift += DIGIT_BITS) {
        Keyed *ordered = spare;
        order_by_digit(keys, ordered, count, shift);
        spare = keys;
        keys = ordered;
    }
    g_autofree char *before = g_memdup2(rows->data, count * row_size);
    for (size_t i = 0; i < count; i++)
        memcpy(rows->data + i * row_size, before + keys[i].index * row_size, row_size);
}

void sorted_merge(GArray *rows, const GArray *more)
{
    size_t size = g_array_get_element_size(rows), own = rows->len * size, other = more->len * size;
    g_array_set_size(rows, rows->len + more->len);
    while (other) {
        const char *last_other = more->data + other - size;
        bool takes_own = own && *(const uint64_t *)(rows->data + own - size) > *(const uint64_t *)last_other;
        memcpy(rows->data + own + other - size, takes_own ? rows->data + own - size : last_other, size);
        *(takes_own ? &own : &other) -= size;
    }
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
