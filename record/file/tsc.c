#include "record/file/tsc.h"

#include <unistd.h>
#include <x86intrin.h>

enum {
    ANCHOR_ATTEMPTS = 5,
    // An anchor is good to some 20 ns, so this gives the rate to a few parts in 100,000.
    CALIBRATION_NS = 1000 * 1000,
};

uint64_t tsc_now(void)
{
    _mm_lfence();
    uint64_t tsc = __rdtsc();
    _mm_lfence();
    return tsc;
}

// The attempt that took least time was not interrupted.
TscAnchor tsc_anchor(clockid_t clock)
{
    TscAnchor best = {0};
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < ANCHOR_ATTEMPTS; i++) {
        struct timespec time;
        uint64_t before = tsc_now();
        clock_gettime(clock, &time);
        uint64_t taken = tsc_now() - before;

        if (taken < least) {
            least = taken;
            best.tsc = before + taken / 2;
            best.ns = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
        }
    }
    return best;
}

TscScale tsc_calibrate(TscAnchor first)
{
    TscAnchor last = tsc_anchor(CLOCK_MONOTONIC_RAW);
    while (last.ns - first.ns < CALIBRATION_NS) {
        usleep((useconds_t)(first.ns + CALIBRATION_NS - last.ns) / 1000);
        last = tsc_anchor(CLOCK_MONOTONIC_RAW);
    }

    unsigned __int128 scaled = (unsigned __int128)(last.ns - first.ns) << TSC_SHIFT;
    TscScale scale = {.multiplier = (uint32_t)(scaled / (last.tsc - first.tsc))};
    TscAnchor start = tsc_anchor(CLOCK_MONOTONIC);
    scale.zero = start.ns - tsc_time(scale, start.tsc);
    return scale;
}
