// What a trace's timing packets and switch records can tell about calls.
#pragma once

#include "model/calls/call.h"
#include "model/text/quantity.h"

typedef enum {
    TIMING_NONE,
    TIMING_SPARSE, // timestamps only at PSBs and where tracing resumes
    TIMING_TICKS,  // MTC packets, or the software engine's coarse clock
    TIMING_CYCLES, // CYC packets, or the software engine's clock at calls
} Timing;

typedef struct {
    Timing timing;
    uint64_t tick;         // in nanoseconds, with TIMING_TICKS; else 0
    uint64_t longest_step; // from one timing packet to the next while a thread runs; UINT64_MAX without MTC
    bool knows_off_cpu;    // there are switch records
    bool is_software;      // the code ran under ptview's translator
} CallClock;

CallClock call_clock(const Session *session);
// One short sentence, without its full stop. The caller frees the text.
char *call_clock_describe(CallClock clock);

bool call_clock_offers(CallClock clock, Measure measure);
// Elapsed time, unless the clock is too coarse for it.
Measure call_clock_best_measure(CallClock clock);

// A measure's name as --measure takes it, and in words for people.
const char *measure_name(Measure measure);
const char *measure_words(Measure measure);
// "1.20 us", "3,400" or "3.40 M".
Quantity measure_quantity(Measure measure, uint64_t value);
