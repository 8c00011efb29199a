// Hash functions for the open-addressed tables on per-branch paths, where a GHashTable would cost too much.
#pragma once

#include <stdint.h>

// Fibonacci hashing: an index of `bits` bits, from 1 to 32.
static inline uint32_t hash_word(uint64_t word, unsigned bits)
{
    return (uint32_t)(word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

// Mixes three words, such that any of the result's bits may serve as an index.
static inline uint32_t hash_three(uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t sum = a * UINT64_C(0x9e3779b97f4a7c15) + b * UINT64_C(0xc2b2ae3d27d4eb4f) +
                   c * UINT64_C(0xd6e8feb86659fd93);
    return (uint32_t)(sum >> 32) ^ (uint32_t)(sum >> 48);
}
