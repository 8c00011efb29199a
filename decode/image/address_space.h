// The mappings of one process from its fork or exec on, cut into periods in which nothing is replaced.
#pragma once

#include "decode/image/mapping.h"
#include "decode/range_map.h"

typedef struct {
    uint64_t since;
    const RangeMap *map; // to Mapping
} Period;
ASSERT_SORTED_BY(Period, since);

typedef struct AddressSpace AddressSpace;

AddressSpace *address_space_new(uint64_t since);
void address_space_free(AddressSpace *space);

// These only record the event; of two at one time, the later call counts. The mapping must outlive the space.
void address_space_map(AddressSpace *space, uint64_t time, const Mapping *mapping);
void address_space_fork(AddressSpace *parent, AddressSpace *child);

// Period, by time; never empty. They are worked out at first use, with memory from `pool`, which is the same
// for a parent and its children. Callers serialise the calls that share a pool.
const GArray *address_space_periods(AddressSpace *space, RangePool *pool);

// Makes the space one that merges the mappings of all processes. There, only a process's own mappings replace
// each other, and a range that different processes fill with different code is ambiguous.
void address_space_set_merged(AddressSpace *space);
// Whether a value in a period's map marks such a range, and so is no Mapping.
bool address_space_is_ambiguous(const void *value);
