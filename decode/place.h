// A place is an address in a binary, the same in every process wherever the binary was loaded.
// The address is the ELF's own (link-time) one, or a file offset if the binary is missing.
// Code that has no file offset, such as a missing kernel's or a JIT's, keeps its run-time address.
#pragma once

#include <stdint.h>

// Adding a byte count to a place gives the place that many bytes on.
typedef uint64_t Place;
typedef uint16_t BinaryId;
// Tells apart the bytes that generated code has had at one place. It is 0 for all code that was never
// rewritten.
typedef uint32_t Revision;

#define NO_PLACE UINT64_C(0)
#define UNMAPPED_BINARY 0 // stands for the addresses that no mapping covers, which keep their run-time values
#define PLACE_ADDRESS_BITS 48

static inline Place place_make(BinaryId binary, uint64_t address)
{
    return (uint64_t)binary << PLACE_ADDRESS_BITS | (address & ((UINT64_C(1) << PLACE_ADDRESS_BITS) - 1));
}

static inline BinaryId place_binary(Place place)
{
    return (BinaryId)(place >> PLACE_ADDRESS_BITS);
}

// Sign-extended, as x86-64 addresses are.
static inline uint64_t place_address(Place place)
{
    return (uint64_t)((int64_t)(place << (64 - PLACE_ADDRESS_BITS)) >> (64 - PLACE_ADDRESS_BITS));
}
