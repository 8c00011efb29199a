#include "decode/pt/clock.h"

enum {
    TSC_PACKET_BITS = 56,
    TMA_CRYSTAL_BITS = 16,
    MAX_STRAY_NS = 100 * 1000 * 1000, // by which true times may lie outside those of the records
};

static void set_anchor(PtClock *clock, uint64_t tsc)
{
    clock->anchor = tsc;
    clock->cycle_ticks = 0;
    clock->cycles = 0;
}

bool pt_clock_is_guests(const PtClock *clock)
{
    const PtConfig *config = clock->config;
    uint64_t now = pt_clock_now(clock);
    if (now == NO_TIME || config->start_time == NO_TIME || !config->guest_clocks)
        return false;

    // A thread can run on for any time without a record, but not beyond the time at which perf read its
    // trace.
    uint64_t end = MAX(config->end_time, tsc_to_ns(&config->clock, clock->reference));
    return (int64_t)(config->start_time - now) > MAX_STRAY_NS ||
           (clock->reference != 0 && (int64_t)(now - end) > MAX_STRAY_NS);
}

void pt_clock_tsc(PtClock *clock, uint64_t low_bits)
{
    // Of the times that end in these bits, take the one nearest to the reference.
    const int missing_bits = 64 - TSC_PACKET_BITS;
    int64_t distance = (int64_t)((low_bits - clock->reference) << missing_bits) >> missing_bits;
    PtClock set = *clock;
    set_anchor(&set, clock->reference ? clock->reference + (uint64_t)distance : low_bits);
    set.mtc_mask = 0;

    bool is_ignored = clock->anchor != 0 && pt_clock_is_guests(&set) && !pt_clock_is_guests(clock);
    if (!is_ignored)
        *clock = set;
    clock->skips_tma = is_ignored;
}

void pt_clock_tma(PtClock *clock, uint16_t crystal, uint16_t fast_counter)
{
    const PtConfig *config = clock->config;
    if (clock->anchor == 0 || clock->skips_tma || config->ctc_denominator == 0 ||
        config->mtc_period >= TMA_CRYSTAL_BITS)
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
