// The state that the parts of the perf.data reader share.
#pragma once

#include "decode/input/perf/attr.h"
#include "decode/input/perf/buffers.h"

typedef struct {
    Recording *recording;
    PerfAttrs attrs;
    GArray *areas;         // Bytes: each run of records. A sample's location is an area and an offset in it.
    GHashTable *build_ids; // path -> BuildId
    GHashTable *deferred_chains; // DeferredChain, by cookie
    uint64_t record_count;
    bool is_cut_short;

    uint32_t trace_type; // 0 until the file says what its trace buffers hold
    Bytes trace_settings;
    GArray *chunks;         // TraceChunk
    GArray *sampled_chunks; // TraceChunk: those within samples, with the time for an offset and both CPU and
                            // thread
    GArray *losses;         // TraceChunk: where a buffer was full, with both CPU and thread
    GArray *stops;          // Switch: one for each AUX record
} PerfReader;

// The recording frees it.
PerfReader *perf_reader_new(Recording *recording);

// Reads a run of records, as far as they are whole.
bool perf_reader_walk(PerfReader *reader, Bytes area, GError **error);

// Completes the recording, once all records and features are read.
bool perf_reader_finish(PerfReader *reader, GError **error);
