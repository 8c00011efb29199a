// Converts between TSC ticks and perf's nanoseconds. Sums wrap, since `zero` is usually a wrapped negative.
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t zero;
    uint32_t multiplier; // 0 when the recording gives no conversion
    uint8_t shift;       // below 64
} TscClock;

static inline uint64_t tsc_to_ns(const TscClock *clock, uint64_t tsc)
{
    return clock->zero + (uint64_t)(((__uint128_t)tsc * clock->multiplier) >> clock->shift);
}

// The multiplier must not be 0.
static inline uint64_t tsc_from_ns(const TscClock *clock, uint64_t ns)
{
    return (uint64_t)(((__uint128_t)(ns - clock->zero) << clock->shift) / clock->multiplier);
}
