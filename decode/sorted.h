// Sorts and searches arrays whose rows begin with a uint64_t key, such as an address or a time.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Put this under each struct that these functions order: they read a row's first bytes as its key.
#define ASSERT_SORTED_BY(type, field)                                                                        \
    G_STATIC_ASSERT(offsetof(type, field) == 0 && sizeof(((type *)NULL)->field) == sizeof(uint64_t))

// Both sort by key, and keep rows with equal keys in their order. They differ only in speed:
// sorted_order() suits rows in any order, as symbols are; sorted_order_runs() suits rows that come in long
// sorted runs, as perf's records do, and needs far less memory.
void sorted_order(GArray *rows);
void sorted_order_runs(GArray *rows);

// Merges the sorted array `more` into the sorted array `rows`. Of equal keys, those of `rows` come first.
void sorted_merge(GArray *rows, const GArray *more);

// The last row whose key is not above `key`, or NULL.
void *sorted_floor(const GArray *rows, uint64_t key);

// For disjoint rows that begin with a start and an end: the row that contains `address`, or NULL.
void *sorted_containing(const GArray *rows, uint64_t address);

// The first of `count` items for which `is_before` is false, or `count`. The items for which it is true must
// all come first. Inline, so that the compiler can inline `is_before` too.
static inline size_t sorted_lower_bound(size_t count, bool (*is_before)(const void *data, size_t index),
                                        const void *data)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (is_before(data, middle))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Orders two keys, as strcmp does.
static inline int sorted_compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}
