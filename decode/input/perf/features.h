// What perf.data says about the machine, the events and the binaries.
#pragma once

#include "decode/input/perf/record.h"
#include "decode/input/perf/state.h"

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOST = 3,
    FEATURE_KERNEL_RELEASE = 4,
    FEATURE_PERF_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPU_NAME = 8,
    FEATURE_CPU_ID = 9,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_GROUPS = 17,
    FEATURE_DATA_FILES = 24,
};

// Both give false if the bytes are damaged.
bool perf_features_read(PerfReader *reader, uint64_t feature, Bytes body);
bool perf_features_read_build_id(PerfReader *reader, PerfRecord record);

// Gives each mapping that has no build id the one listed for its path.
void perf_features_apply_build_ids(PerfReader *reader);
