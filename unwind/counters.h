// Counts per (context, pair of places). A pair is a range, from its first instruction to its last, or a
// taken branch, from its source to its target.
#pragma once

#include "unwind/context_tree.h"

typedef struct {
    Place from, to;
    uint64_t count;
    ContextId context;
} Counter;

typedef struct {
    Counter *items; // in no particular order
    uint32_t count;

    uint32_t capacity, slot_mask;
    uint32_t *slots; // an open-addressed hash table: an item's index plus one, or 0 for a free slot
} Counters;

Counters *counters_new(void);
void counters_free(Counters *counters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counters, counters_free)

void counters_clear(Counters *counters);
// Makes room for this many items in all, which saves growing step by step.
void counters_reserve(Counters *counters, uint32_t count);
// Returns the index of the item.
uint32_t counters_add(Counters *counters, ContextId context, Place from, Place to, uint64_t count);
// A copy of the items, sorted by context and places. The caller frees the copy.
Counter *counters_sorted(const Counters *counters);
void counters_merge(Counters *into, const Counters *from);
