#include "decode/sorted.h"

#include <stdbool.h>
#include <string.h>

#define DIGIT_BITS 8
#define DIGIT_VALUES (1 << DIGIT_BITS)

typedef struct {
    uint64_t key;
    size_t index;
} KeyedRow;

static uint64_t key_of(const char *row)
{
    return *(const uint64_t *)row;
}

// One pass of the radix sort: a counting sort by the digit at `shift`.
static void order_by_digit(const KeyedRow *from, KeyedRow *to, size_t count, unsigned shift)
{
    size_t starts[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].key >> shift) % DIGIT_VALUES + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % DIGIT_VALUES]++] = from[i];
}

// A radix sort of the keys, after which each row moves once. A comparison sort would take most of the time in
// which a large library opens.
void sorted_order(GArray *rows)
{
    size_t count = rows->len, row_size = g_array_get_element_size(rows);
    if (count < 2)
        return;

    g_autofree KeyedRow *keys = g_new(KeyedRow, count);
    uint64_t varying_bits = 0;
    bool is_in_order = true;
    for (size_t i = 0; i < count; i++) {
        keys[i] = (KeyedRow){.key = key_of(rows->data + i * row_size), .index = i};
        varying_bits |= keys[i].key ^ keys[0].key;
        is_in_order &= !i || keys[i - 1].key <= keys[i].key;
    }
    if (is_in_order)
        return;

    g_autofree KeyedRow *spare = g_new(KeyedRow, count);
    for (unsigned shift = 0; shift < 64 && varying_bits >> shift; shift += DIGIT_BITS) {
        KeyedRow *ordered = spare;
        order_by_digit(keys, ordered, count, shift);
        spare = keys;
        keys = ordered;
    }

    g_autofree char *before = g_memdup2(rows->data, count * row_size);
    for (size_t i = 0; i < count; i++)
        memcpy(rows->data + i * row_size, before + keys[i].index * row_size, row_size);
}

typedef struct {
    char *rows;
    size_t row_size;
    char *spare; // room for half of the rows
} MergeSort;

static char *row_at(const MergeSort *sort, size_t index)
{
    return sort->rows + index * sort->row_size;
}

// The index of the first row in [low, high) whose key is above `key`.
static size_t first_above(const MergeSort *sort, size_t low, size_t high, uint64_t key)
{
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (key_of(row_at(sort, middle)) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// A row is a few words, as its key is aligned. A call of memcpy() would cost more than copying them.
static void copy_row(char *to, const char *from, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t))
        memcpy(to + at, from + at, sizeof(uint64_t));
}

// Merges the sorted ranges [first, middle) and [middle, end), moving only the rows where they overlap.
static void merge_halves(const MergeSort *sort, size_t first, size_t middle, size_t end)
{
    size_t size = sort->row_size;
    const char *right = row_at(sort, middle), *right_end = row_at(sort, end);
    if (key_of(right - size) <= key_of(right))
        return;

    char *out = row_at(sort, first_above(sort, first, middle, key_of(right)));
    size_t overlap = (size_t)(right - out);
    const char *left = memcpy(sort->spare, out, overlap), *left_end = left + overlap;
    for (; left < left_end && right < right_end; out += size) {
        bool takes_right = key_of(right) < key_of(left);
        copy_row(out, takes_right ? right : left, size);
        right += takes_right ? size : 0;
        left += takes_right ? 0 : size;
    }
    memcpy(out, left, (size_t)(left_end - left));
}

// The rows before `sorted_end` are known to be in order.
static void merge_sort(const MergeSort *sort, size_t first, size_t sorted_end, size_t end)
{
    sorted_end = MAX(sorted_end, first + 1);
    while (sorted_end < end && key_of(row_at(sort, sorted_end - 1)) <= key_of(row_at(sort, sorted_end)))
        sorted_end++;
    if (sorted_end >= end)
        return;

    size_t middle = first + (end - first) / 2;
    merge_sort(sort, first, sorted_end, middle);
    merge_sort(sort, middle, sorted_end, end);
    merge_halves(sort, first, middle, end);
}

// perf writes each CPU's records in long runs, each of which overlaps only the other CPUs' runs around it. So
// few rows move, and this is several times quicker than a general sort.
void sorted_order_runs(GArray *rows)
{
    size_t row_size = g_array_get_element_size(rows);
    g_autofree char *spare = g_malloc_n(rows->len / 2, row_size);
    merge_sort(&(MergeSort){.rows = rows->data, .row_size = row_size, .spare = spare}, 0, 0, rows->len);
}

void sorted_merge(GArray *rows, const GArray *more)
{
    size_t size = g_array_get_element_size(rows);
    size_t own = rows->len * size,
           other = more->len * size; // the bytes of each array that are still to merge
    g_array_set_size(rows, rows->len + more->len);

    // From the end, so that no row is overwritten before it has moved.
    while (other) {
        char *out = rows->data + own + other - size;
        if (own && key_of(rows->data + own - size) > key_of(more->data + other - size)) {
            own -= size;
            memcpy(out, rows->data + own, size);
        } else {
            other -= size;
            memcpy(out, more->data + other, size);
        }
    }
}

void *sorted_floor(const GArray *rows, uint64_t key)
{
    if (!rows->len || key_of(rows->data) > key)
        return NULL;

    size_t row_size = g_array_get_element_size((GArray *)rows);
    char *row = rows->data;
    for (size_t count = rows->len; count > 1; count -= count / 2) {
        char *middle = row + count / 2 * row_size;
        row =
            key_of(middle) <= key ? middle : row; // a conditional move: a branch would often be mispredicted
    }
    return row;
}

void *sorted_containing(const GArray *rows, uint64_t address)
{
    uint64_t *row = sorted_floor(rows, address);
    return row && address < row[1] ? row : NULL;
}
