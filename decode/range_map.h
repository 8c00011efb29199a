// Maps from address ranges to values, whose versions share their memory. Keeping an old version costs
// nothing, and a change or a look-up takes logarithmic time.
#pragma once

#include <stdint.h>

// NULL is the empty map.
typedef struct RangeMap RangeMap;

// Owns the memory of maps. One thread at a time may change them; any thread may read a kept one.
typedef struct RangePool RangePool;

RangePool *range_pool_new(void);
void range_pool_free(RangePool *pool);

// Freezes every map that exists: range_map_put() will copy what it changes in them.
void range_pool_keep(RangePool *pool);

// Replaces whatever lay in [start, end); a NULL value leaves a hole. `map` is invalid afterwards unless kept.
RangeMap *range_map_put(RangePool *pool, RangeMap *map, uint64_t start, uint64_t end, const void *value);

typedef struct {
    uint64_t start, end;
    const void *value; // NULL for a hole
} MappedRange;

// The range or the hole that contains `address`.
MappedRange range_map_find(const RangeMap *map, uint64_t address);
