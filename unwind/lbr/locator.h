// Tells what lies at a sampled address, and caches the answers. One thread at a time may use a locator.
#pragma once

#include "decode/hash.h"
#include "unwind/lbr/scope.h"

typedef struct {
    uint64_t address; // at run time
    const MemoryMap *memory_map;
    Place place;
    Place entry;                 // of its function; not set in a scope of one binary
    const CodeInstruction *insn; // NULL outside the scope, without code, or where no instruction starts
    const CodeInstruction
        *before;  // the instruction that ends at the address; NULL outside the scope or without code
    uint8_t role; // FunctionRole
    bool has_code;
    bool in_kernel;
} LocatedAddress;

#define LOCATOR_BITS 14

typedef struct {
    Scope *scope;
    const MemoryMap *memory_map;             // in which to look; the caller sets it
    LocatedAddress cache[1 << LOCATOR_BITS]; // direct-mapped
} Locator;

// The slow path of locator_find().
void locator_fill(const Locator *locator, uint64_t address, LocatedAddress *located);

static inline LocatedAddress locator_find(Locator *locator, uint64_t address)
{
    LocatedAddress *located =
        &locator->cache[hash_word(address ^ (uintptr_t)locator->memory_map, LOCATOR_BITS)];
    if (located->address != address || located->memory_map != locator->memory_map)
        locator_fill(locator, address, located);
    return *located;
}

// The place of an instruction of the same binary.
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
