// Brings a thread's next instruction into the cache.
#pragma once

#include "record/runtime/cache/cache.h"

// How a thread came to want a unit.
typedef struct {
    EntryKind entry;
    Exit *exit; // the branch to link to the unit, if any. It belongs to the thread's cache
} Arrival;

// Returns the unit for the thread's pc, translating it if need be, and makes its cache the thread's. NULL if
// the instruction cannot be fetched; *bad_address is then the first byte that cannot.
const Unit *translate_arrival(Thread *thread, Arrival arrival, uint64_t *bad_address);

// Drops the unit of the thread's cache whose code holds that address.
void translate_discard(Thread *thread, const uint8_t *code);
