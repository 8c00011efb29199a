// Turns the registers with which a thread left the cache into the program's own.
#pragma once

#include "record/runtime/cache/cache.h"

// Each sets the thread's registers, flags, pc and log.
void unskew_exit(Thread *thread, const Exit *exit);
// For a fault at that address of the cache. Returns false if it was in the check of a unit's source, and so
// is none of the program's.
bool unskew_fault(Thread *thread, const uint8_t *code);

// The unit whose code holds the address.
Unit *unit_at(Cache *cache, const uint8_t *code);
