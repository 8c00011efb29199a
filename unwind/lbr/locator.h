// Tells what lies at a sampled address, and remembers the answers. One thread at a time may use a locator.
#pragma once

#include "unwind/lbr/scope.h"

typedef struct {
    uint64_t address; // at run time
    const Layout *layout;
    Place place;
    Place entry;      // of its function; not set in a scope of one binary
    const Op *op;     // NULL outside the scope, without code, or where no instruction starts
    const Op *before; // the instruction just below; NULL likewise
    uint8_t role;     // FunctionRole
    bool has_code;
    bool in_kernel;
} Spot;

#define LOCATOR_BITS 14

typedef struct {
    Scope *scope;
    const Layout *layout; // in which to look; the caller sets it
    Spot spots[1 << LOCATOR_BITS];
} Locator;

void locator_fill(const Locator *locator, uint64_t address, Spot *spot);

// Spreads a key over `bits` bits, for a cache that keeps one answer in each slot.
static inline size_t cache_slot(uint64_t key, unsigned bits)
{
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

static inline Spot locator_find(Locator *locator, uint64_t address)
{
    Spot *spot = &locator->spots[cache_slot(address ^ (uintptr_t)locator->layout, LOCATOR_BITS)];
    if (spot->address != address || spot->layout != locator->layout)
        locator_fill(locator, address, spot);
    return *spot;
}

// The place of an op in the spot's binary.
static inline Place spot_place_of(const Spot *spot, const Op *op)
{
    return place_make(place_binary(spot->place), op->address);
}

static inline bool spot_follows_call(const Spot *spot)
{
    return spot->before && op_is_call(spot->before);
}

static inline bool spot_has_function(const Spot *spot)
{
    return spot->entry != image_unknown_function(place_binary(spot->place));
}
