// Turns a process's jitdump file into binaries and mappings, as `perf inject --jit` would.
//
// The functions whose addresses were never reused form one binary, and need no times. Each of the others is a
// binary of its own, which is mapped from the time when it was generated.
#pragma once

#include "decode/image/catalog.h"
#include "decode/image/mapping.h"

// A JIT announces its jitdump file by mapping it.
bool jit_code_is_announced_by(const TaskChange *change);

typedef struct {
    uint64_t time;
    Mapping mapping;
} TimedMapping;

// Gives an array of TimedMapping, or NULL with a note in the catalog if the file cannot be read.
GArray *jit_code_map(Catalog *catalog, const TaskChange *announcement);
