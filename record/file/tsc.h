// The recording's clock: nanoseconds as a linear function of the TSC, as perf.data wants it. It agrees with
// CLOCK_MONOTONIC when the recording starts.
#pragma once

#include <stdint.h>
#include <time.h>

#define TSC_SHIFT 31

// Two clocks, read at the same moment.
typedef struct {
    uint64_t tsc, ns;
} TscAnchor;

typedef struct {
    uint64_t zero;
    uint32_t multiplier; // nanoseconds in 2^TSC_SHIFT ticks
} TscScale;

uint64_t tsc_now(void);
TscAnchor tsc_anchor(clockid_t clock);

// `first` is of CLOCK_MONOTONIC_RAW. Sleeps until it is old enough to give the rate.
TscScale tsc_calibrate(TscAnchor first);

static inline uint64_t tsc_time(TscScale scale, uint64_t tsc)
{
    return scale.zero + (uint64_t)((unsigned __int128)tsc * scale.multiplier >> TSC_SHIFT);
}

static inline uint64_t tsc_ticks(TscScale scale, uint64_t ns)
{
    return (uint64_t)(((unsigned __int128)ns << TSC_SHIFT) / scale.multiplier);
}
