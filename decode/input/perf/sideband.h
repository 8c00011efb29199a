// The kernel's records other than samples: mappings, tasks, switches and losses.
#pragma once

#include "decode/input/perf/record.h"
#include "decode/input/perf/state.h"

// False if the record is damaged.
bool perf_sideband_read(PerfReader *reader, PerfRecord record);

// A switch record of either kind, without its trailer.
bool perf_sideband_read_switch(Recording *recording, PerfRecord record, PerfOrigin origin);
