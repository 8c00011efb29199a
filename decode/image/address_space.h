// The mappings of one process from its fork or exec on, cut into periods in which nothing is replaced.
#pragma once

#include "decode/image/mapping.h"
#include "decode/range_map.h"

typedef struct {
    uint64_t since;
    const RangeMap *map; // to Mapping
} Period;

typedef struct AddressSpace AddressSpace;

AddressSpace *address_space_new(uint64_t since);
void address_space_free(AddressSpace *space);

// These only take notes, in the order of time. The mapping must outlive the space.
void address_space_map(AddressSpace *space, uint64_t time, const Mapping *mapping);
void address_space_fork(AddressSpace *parent, AddressSpace *child);

// Period, by time; never empty. They are worked out at first use, with memory from `pool`, which is the same
// for a parent and its children. Callers serialise the calls that share a pool.
const GArray *address_space_periods(AddressSpace *space, RangePool *pool);

// The value of a range that different processes fill with different code.
bool address_space_is_disputed(const void *value);
// In a pooled space, only a process's own mappings replace each other. Others dispute the addresses.
void address_space_set_pooled(AddressSpace *space);
