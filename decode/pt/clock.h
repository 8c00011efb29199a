// Follows the timing packets of one PSB block. Times are TSC ticks, and 0 until the first TSC packet.
#pragma once

#include "decode/input/recording.h"

typedef struct {
    const PtConfig *config;
    uint64_t reference; // a full TSC value near the block
    uint64_t anchor;    // the time of the last TSC or MTC packet

    uint64_t crystal_base; // the time of the crystal tick that the last TMA named
    int64_t crystal_ticks; // since then
    uint8_t mtc, mtc_mask; // the last MTC value, and which of its bits are known; none before a TMA
    uint64_t cycle_ticks;  // since the anchor, at earlier bus ratios
    uint64_t cycles;       // since the anchor, at the current one
    uint8_t core_ratio;
} PtClock;

void pt_clock_tsc(PtClock *clock, uint64_t low_bits);
void pt_clock_tma(PtClock *clock, uint16_t crystal, uint16_t fast_counter);
void pt_clock_cbr(PtClock *clock, uint8_t ratio);

// Both return whether the packet could be turned into time.
bool pt_clock_mtc(PtClock *clock, uint8_t mtc);
bool pt_clock_cyc(PtClock *clock, uint64_t cycles);

// In nanoseconds; NO_TIME when unknown. Cycles are an estimate, so the next anchor may lie before it.
uint64_t pt_clock_now(const PtClock *clock);
