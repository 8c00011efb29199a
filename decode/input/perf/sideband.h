// The kernel's records other than samples: mappings, tasks, switches and losses.
#pragma once

#include "decode/input/perf/record.h"
#include "decode/input/perf/state.h"

// False if the record is damaged.
bool perf_sideband_read(PerfReader *reader, PerfRecord record);

static inline bool perf_record_is_switch(PerfRecord record)
{
    return record.type == PERF_RECORD_SWITCH || record.type == PERF_RECORD_SWITCH_CPU_WIDE;
}

// Reads and counts the sound switch records that `records` begins with, and the AUX records among them. They
// come in millions, and this is several times as fast as one perf_sideband_read() for each.
void perf_sideband_read_switch_run(PerfReader *reader, Bytes *records);

// A switch record of either kind, without its trailer.
bool perf_sideband_read_switch(Recording *recording, PerfRecord record, PerfOrigin origin);
