// Tells what lies at a sampled address, and remembers the answers. One thread at a time may use a locator.
#pragma once

#include "unwind/lbr/scope.h"

typedef struct {
    uint64_t address; // at run time
    const MemoryMap *memory_map;
    Place place;
    Place entry;                   // of its function; not set in a scope of one binary
    const CodeInstruction *insn;   // NULL outside the scope, without code, or where no instruction starts
    const CodeInstruction *before; // the instruction just below; NULL likewise
    uint8_t role;                  // FunctionRole
    bool has_code;
    bool in_kernel;
} LocatedAddress;

#define LOCATOR_BITS 14

typedef struct {
    Scope *scope;
    const MemoryMap *memory_map; // in which to look; the caller sets it
    LocatedAddress locateds[1 << LOCATOR_BITS];
} Locator;

void locator_fill(const Locator *locator, uint64_t address, LocatedAddress *located);

// Spreads a key over `bits` bits, for a cache that keeps one answer in each slot.
static inline size_t cache_slot(uint64_t key, unsigned bits)
{
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

static inline LocatedAddress locator_find(Locator *locator, uint64_t address)
{
    LocatedAddress *located =
        &locator->locateds[cache_slot(address ^ (uintptr_t)locator->memory_map, LOCATOR_BITS)];
    if (located->address != address || located->memory_map != locator->memory_map)
        locator_fill(locator, address, located);
    return *located;
}

// The place of an op in the spot's binary.
static inline Place located_place_of(const LocatedAddress *located, const CodeInstruction *insn)
{
    return place_make(place_binary(located->place), insn->address);
}

static inline bool located_follows_call(const LocatedAddress *located)
{
    return located->before && code_instruction_is_call(located->before);
}

static inline bool located_has_function(const LocatedAddress *located)
{
    return located->entry != image_unknown_function(place_binary(located->place));
}
