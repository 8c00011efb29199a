#include "decode/pt/clock.h"

enum {
    TSC_PACKET_BITS = 56,
    TMA_CRYSTAL_BITS = 16,
};

static void set_anchor(PtClock *clock, uint64_t tsc)
{
    clock->anchor = tsc;
    clock->cycle_ticks = 0;
    clock->cycles = 0;
}

void pt_clock_tsc(PtClock *clock, uint64_t low_bits)
{
    // Of the times that end in these bits, take the one nearest to the reference.
    const int missing_bits = 64 - TSC_PACKET_BITS;
    int64_t distance = (int64_t)((low_bits - clock->reference) << missing_bits) >> missing_bits;
    set_anchor(clock, clock->reference ? clock->reference + (uint64_t)distance : low_bits);
    clock->mtc_mask = 0;
}

void pt_clock_tma(PtClock *clock, uint16_t crystal, uint16_t fast_counter)
{
    const PtConfig *config = clock->config;
    if (clock->anchor == 0 || config->ctc_denominator == 0 || config->mtc_period >= TMA_CRYSTAL_BITS)
        return;

    clock->crystal_base = clock->anchor - fast_counter;
    clock->crystal_ticks = -(int64_t)(crystal & ((1U << config->mtc_period) - 1));
    clock->mtc = (uint8_t)(crystal >> config->mtc_period);
    clock->mtc_mask = (uint8_t)(UINT16_MAX >> config->mtc_period);
}

bool pt_clock_mtc(PtClock *clock, uint8_t mtc)
{
    const PtConfig *config = clock->config;
    if (clock->mtc_mask == 0)
        return false;

    clock->crystal_ticks += (int64_t)((mtc - clock->mtc) & clock->mtc_mask) << config->mtc_period;
    clock->mtc = mtc;
    clock->mtc_mask = UINT8_MAX;
    if (clock->crystal_ticks <= 0)
        return false;

    uint64_t ticks = (uint64_t)clock->crystal_ticks * config->ctc_numerator / config->ctc_denominator;
    set_anchor(clock, MAX(clock->anchor, clock->crystal_base + ticks));
    return true;
}

static uint64_t ticks_since_anchor(const PtClock *clock)
{
    if (clock->cycles == 0)
        return clock->cycle_ticks;
    return clock->cycle_ticks + clock->cycles * clock->config->nominal_ratio / clock->core_ratio;
}

void pt_clock_cbr(PtClock *clock, uint8_t ratio)
{
    clock->cycle_ticks = ticks_since_anchor(clock);
    clock->cycles = 0;
    clock->core_ratio = ratio;
}

bool pt_clock_cyc(PtClock *clock, uint64_t cycles)
{
    if (clock->anchor == 0 || clock->core_ratio == 0 || clock->config->nominal_ratio == 0)
        return false;

    clock->cycles += cycles;
    return true;
}

uint64_t pt_clock_now(const PtClock *clock)
{
    if (clock->anchor == 0 || clock->config->clock.multiplier == 0)
        return NO_TIME;

    return tsc_to_ns(&clock->config->clock, clock->anchor + ticks_since_anchor(clock));
}
