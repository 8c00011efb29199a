// Turns the timing packets of one PSB block into time. TSC packets give the time stamp counter itself. MTC
// packets count ticks of the slower crystal clock, which a TMA packet relates to the TSC. CYC packets count
// core cycles, whose length a CBR packet gives. Times here are TSC ticks, and 0 until the first TSC packet.
#pragma once

#include "decode/input/recording.h"

typedef struct {
    const PtConfig *config;
    uint64_t reference; // a full TSC value near the block, which supplies the bits that TSC packets lack
    uint64_t anchor;    // the time of the last TSC or MTC packet

    uint64_t crystal_base; // the time of the crystal tick that the last TMA named
    int64_t crystal_ticks; // since crystal_base
    uint8_t mtc, mtc_mask; // the last MTC value, and which of its bits are known; none before a TMA

    uint64_t cycle_ticks; // TSC ticks since the anchor that passed at earlier core ratios
    uint64_t cycles;      // core cycles since the anchor or the last change of ratio
    uint8_t core_ratio;

    bool skips_tma; // the last TSC packet was a guest's and was ignored, so the TMA that belongs to it is too
} PtClock;

// Whether the clock stands far outside the time in which its trace was recorded, as a virtual machine's does.
bool pt_clock_is_guests(const PtClock *clock);

// A guest's TSC is ignored once the clock has the host's.
void pt_clock_tsc(PtClock *clock, uint64_t low_bits);
void pt_clock_tma(PtClock *clock, uint16_t crystal, uint16_t fast_counter);
void pt_clock_cbr(PtClock *clock, uint8_t ratio);

// Both return whether the packet could be turned into time.
bool pt_clock_mtc(PtClock *clock, uint8_t mtc);
bool pt_clock_cyc(PtClock *clock, uint64_t cycles);

// In nanoseconds; NO_TIME when unknown. Time from cycles is an estimate, so a later result may be smaller.
uint64_t pt_clock_now(const PtClock *clock);
