// Tables whose rows begin with the uint64_t by which they are ordered.
#pragma once

#include <glib.h>
#include <stdint.h>

// Stable.
void sorted_order(GArray *rows);

// Both are in order. Of equal keys, those of `rows` stay first.
void sorted_merge(GArray *rows, const GArray *more);

// The last row whose key is not above `key`, or NULL.
void *sorted_floor(const GArray *rows, uint64_t key);

// For disjoint rows that begin with a start and an end: the one that holds `address`, or NULL.
void *sorted_holder(const GArray *rows, uint64_t address);

// Orders two keys, as strcmp does.
static inline int sorted_compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}
