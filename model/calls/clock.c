#include "model/calls/clock.h"

#define MAX_EXACT_COUNT 999999

CallClock call_clock(const Session *session)
{
    const PtConfig *pt = &session->recording->pt;
    if (!pt->has_tsc || pt->clock.multiplier == 0)
        return (CallClock){.timing = TIMING_NONE};

    CallClock clock = {.timing = TIMING_SPARSE,
                       .longest_step = UINT64_MAX,
                       .knows_off_cpu = session->schedule->has_switches};
    if (pt->has_mtc && pt->ctc_denominator != 0) {
        uint64_t period = ((uint64_t)pt->ctc_numerator << pt->mtc_period) / pt->ctc_denominator;
        clock.longest_step = tsc_to_ns(&pt->clock, period) - pt->clock.zero + 1; // rounded up
    }

    const SoftwareFacts *software = session->recording->software;
    clock.is_software = software != NULL;
    if (software && !software->times_calls) {
        clock.timing = TIMING_TICKS;
        clock.tick = software->clock_step;
    } else if (pt->has_cyc && pt->nominal_ratio != 0) {
        clock.timing = TIMING_CYCLES;
    } else if (clock.longest_step != UINT64_MAX) {
        clock.timing = TIMING_TICKS;
        clock.tick = clock.longest_step;
    }
    return clock;
}

static char *describe_software_clock(CallClock clock)
{
    if (clock.timing == TIMING_CYCLES)
        return g_strdup("the clock was read at every call and return; code ran slower than native");
    return g_strdup_printf("the clock was read about every %s; code ran slower than native",
                           quantity_duration(clock.tick).text);
}

char *call_clock_describe(CallClock clock)
{
    if (clock.is_software)
        return describe_software_clock(clock);

    switch (clock.timing) {
    case TIMING_NONE:
        return g_strdup("the trace has no clock; record with intel_pt/cyc/u to time calls");
    case TIMING_SPARSE:
        return g_strdup("the clock is too coarse; record with intel_pt/cyc/u to time calls");
    case TIMING_TICKS:
        return g_strdup_printf("the clock ticks every %s", quantity_duration(clock.tick).text);
    case TIMING_CYCLES:
        return g_strdup("the clock counts CPU cycles");
    }
    g_assert_not_reached();
}

bool call_clock_offers(CallClock clock, Measure measure)
{
    if (measure == MEASURE_ON_CPU)
        return clock.knows_off_cpu;
    return measure == MEASURE_INSTRUCTIONS || clock.timing != TIMING_NONE;
}

Measure call_clock_best_measure(CallClock clock)
{
    return clock.timing >= TIMING_TICKS ? MEASURE_ELAPSED : MEASURE_INSTRUCTIONS;
}

const char *measure_name(Measure measure)
{
    static const char *const names[MEASURE_COUNT] = {"elapsed", "on-cpu", "instructions"};
    return names[measure];
}

const char *measure_words(Measure measure)
{
    static const char *const words[MEASURE_COUNT] = {"elapsed time", "time on the CPU", "instructions"};
    return words[measure];
}

Quantity measure_quantity(Measure measure, uint64_t value)
{
    if (measure != MEASURE_INSTRUCTIONS)
        return quantity_duration(value);
    return value > MAX_EXACT_COUNT ? quantity_short_count(value) : quantity_count(value);
}
