// Reads a jitdump file, in which a JIT compiler logs each function that it generates, with its code.
#pragma once

#include "decode/bytes.h"
#include "decode/error.h"
#include "decode/sorted.h"

// A function that was generated, or moved.
typedef struct {
    uint64_t address, size;
    uint64_t time; // by the JIT's clock
    const uint8_t *bytes;
    const char *name;
} JitFunction;
ASSERT_SORTED_BY(JitFunction, address);

typedef struct {
    GMappedFile *file; // which the functions point into
    GArray *functions; // JitFunction, in the order of the file
    uint64_t start_time;
    uint32_t machine; // an EM_ value
    bool counts_tsc;  // its times are TSC ticks, not nanoseconds
    bool is_cut_short;
} Jitdump;

// Errors have the form "PATH: cause".
Jitdump *jitdump_open(const char *path, GError **error);
void jitdump_free(Jitdump *dump);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Jitdump, jitdump_free)
