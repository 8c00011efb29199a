// What to record, and how.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define DEFAULT_MAX_SIZE (UINT64_C(4) << 30)

typedef enum {
    ENGINE_AUTO,     // Intel PT where it works, else software
    ENGINE_SOFTWARE, // ptview's own translator
    ENGINE_PT,       // Intel PT, through perf
    ENGINE_LBR,      // samples with branch records, through perf
} Engine;

typedef struct {
    char **command;     // the program and its arguments, ended by NULL
    char **invocation;  // ptview's whole command line, which the file keeps
    const char *output; // the file to write
    Engine engine;
    uint64_t last;       // keep only each thread's newest bytes; 0 keeps all
    uint64_t max_size;   // of the file; 0 for DEFAULT_MAX_SIZE
    const char *trigger; // the function whose first call ends the recording, or NULL
    bool times_calls;    // read the clock at every call and return
} RecordOptions;
