// Simulated time is in ticks of a 2.4 GHz TSC. An instruction takes one tick.
#pragma once

#include <stdint.h>

#define CLOCK_START UINT64_C(0x2a5f31c40000)
#define CLOCK_SHIFT 31
#define CLOCK_MULTIPLIER UINT64_C(894784853)
#define CLOCK_ZERO (-UINT64_C(18000000000000)) // as on real machines, a wrapped negative number
#define CLOCK_TICKS_PER_CRYSTAL 100
#define CLOCK_BUS_RATIO 24

static inline uint64_t clock_nanoseconds(uint64_t ticks)
{
    return CLOCK_ZERO + (uint64_t)((unsigned __int128)ticks * CLOCK_MULTIPLIER >> CLOCK_SHIFT);
}

static inline uint64_t clock_duration_ticks(uint64_t nanoseconds)
{
    return nanoseconds * CLOCK_BUS_RATIO / 10;
}
