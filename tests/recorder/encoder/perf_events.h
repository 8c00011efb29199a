// The events that `perf record` would open for the options.
#pragma once

#include "tests/recorder/encoder/perf_file.h"

#include <linux/perf_event.h>

#define PT_PMU_TYPE 8

typedef struct {
    const char *name; // NULL if the source is not recorded
    struct perf_event_attr attr;
} PerfEvent;

PerfEvent perf_event_for(Source source);
uint64_t perf_event_id(Source source, int32_t cpu);

// Whether samples and trailers name their CPU.
bool perf_events_have_cpu(void);

// The body of an AUXTRACE_INFO record.
GBytes *perf_events_pt_info(void);
