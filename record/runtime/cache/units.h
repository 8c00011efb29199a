// Finding units, and making them reachable or unreachable. All but unit_find() need the lock.
#pragma once

#include "record/runtime/cache/cache.h"

Unit *unit_find(Cache *cache, uint64_t pc, EntryKind kind);

// Lets unit_find() and the lookup tables find a unit whose code is complete.
void unit_publish(Cache *cache, Unit *unit);
// Puts a unit back in its lookup table, if it has one, after units_unlink().
void unit_list(Cache *cache, Unit *unit);
// Puts a unit of a lookup table first in its chain.
void unit_promote(Cache *cache, Unit *unit);

// Points an exit's branch at `code`, which is or leads to the unit's.
void unit_link(Cache *cache, Unit *unit, Exit *exit, const uint8_t *code);

// Sends whoever wants the units with source in [start, end) to the runtime. They can still be found there.
void units_unlink(Cache *cache, uint64_t start, uint64_t end);
// The same, for good.
void units_kill(Cache *cache, uint64_t start, uint64_t end);
void unit_kill(Cache *cache, Unit *unit);
// Kills the generated units in that range whose source is no longer what was translated.
void units_kill_changed(Cache *cache, uint64_t start, uint64_t end);

uint32_t source_checksum(const uint8_t *bytes, size_t size);
