// The encoder's command line. `encode --help` describes each option.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    TRACE_NONE,
    TRACE_CPU,
    TRACE_SYSTEM,
    TRACE_THREAD,
} TraceMode;

typedef enum {
    SWITCHES_NONE,
    SWITCHES_TASK,
    SWITCHES_CPU_WIDE,
} SwitchMode;

typedef enum {
    SAMPLES_NONE,
    SAMPLES_LBR,
    SAMPLES_HYBRID,
    SAMPLES_CALLCHAIN,
} SampleMode;

typedef enum {
    TIMING_NONE,
    TIMING_TSC,
    TIMING_MTC,
    TIMING_CYC,
} TimingMode;

typedef struct {
    const char *run_folder, *output_folder;
    TraceMode trace;
    SwitchMode switches;
    SampleMode samples;
    TimingMode timing;
    int cpus, processes, replays, seed;
    int time_slice, sample_period, psb_period, mtc_period, aux_size;
    int interrupt_period, overflow_period, truncation_period, snapshot_size; // 0 for none
    const char *misplace;
    gboolean no_return_compression, long_tnt, deferred_tips, straddle, streams, details;
} Options;

extern Options options;

// Also seeds GLib's random numbers.
void options_parse(int argc, char **argv);

// A random number between half and one and a half times `mean`, and at least 1.
guint64 options_vary(int mean);

static inline bool options_sample_branches(void)
{
    return options.samples == SAMPLES_LBR || options.samples == SAMPLES_HYBRID;
}

static inline bool options_sample_callchains(void)
{
    return options.samples == SAMPLES_HYBRID || options.samples == SAMPLES_CALLCHAIN;
}
