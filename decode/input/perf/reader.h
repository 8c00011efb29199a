// The state that the parts of the perf.data reader share.
#pragma once

#include "decode/input/perf/attr.h"

// Trace bytes as one record holds them.
typedef struct {
    Bytes data;
    uint64_t offset; // in the buffer's stream of bytes
    uint64_t reference_tsc;
    int32_t cpu, tid;
} TraceChunk;

typedef struct {
    Recording *recording;
    PerfAttrs attrs;
    GArray *areas;         // Bytes: each run of records. A sample's location is an area and an offset in it.
    GHashTable *build_ids; // path -> BuildId
    bool is_cut_short;

    uint32_t trace_type; // 0 until the file says what its trace buffers hold
    Bytes trace_settings;
    GArray *chunks; // TraceChunk
    GArray *stops;  // Switch: one for each AUX record
} PerfReader;

// The recording frees it.
PerfReader *perf_reader_new(Recording *recording);

// Reads a run of records, as far as they are whole.
void perf_reader_walk(PerfReader *reader, Bytes area);

// Completes the recording, once all records and features are read.
bool perf_reader_finish(PerfReader *reader, GError **error);
