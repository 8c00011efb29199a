// Small valid inputs for each fuzz target, which between them use most of its format.
#pragma once

#include <glib.h>

// A flow input is a byte of FlowMode bits, code of this size for this address, and then packets.
enum {
    FLOW_CODE_SIZE = 64,
    FLOW_CODE_ADDRESS = 0x1000,
};

typedef enum {
    FLOW_PER_THREAD = 1 << 0,
    FLOW_SNAPSHOTS = 1 << 1,
    FLOW_CYCLES = 1 << 2,
    FLOW_UNTIMED = 1 << 3,
    FLOW_ERRATA = 1 << 4,
} FlowMode;

void fuzz_seed_perf_data(GPtrArray *seeds);
void fuzz_seed_text(GPtrArray *seeds);
// The description, a NUL, and the file "switches". The trace is in "a.pt".
void fuzz_seed_bundle(GPtrArray *seeds);
// A byte that gives the size of the descriptors, those, and the probes.
void fuzz_seed_probes(GPtrArray *seeds);
void fuzz_seed_flow(GPtrArray *seeds);
