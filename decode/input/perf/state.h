// The state that the parts of the perf.data reader share.
#pragma once

#include "decode/input/perf/attr.h"
#include "decode/input/perf/buffers.h"
#include "decode/input/perf/group.h"

// What `ptview record` says about the mapping that follows: one of the two.
typedef struct {
    guint change; // the mapping's index among the changes, in the file's order
    Bytes code;
    const char *copy;
} MappingAnnotation;

typedef struct {
    Recording *recording;
    PerfAttrs attrs;
    PerfGroups groups;
    GArray *areas;         // Bytes: each run of records. A sample's location is an area and an offset in it.
    GHashTable *build_ids; // path -> BuildId
    GHashTable *deferred_chains; // DeferredChain, by cookie
    uint64_t record_count;
    bool is_cut_short;

    // The AUX trace. Until the streams are built, `sampled_chunks` and `losses` name both CPU and thread.
    uint32_t trace_type;    // 0 until the file says what its trace buffers contain
    Bytes trace_settings;   // the body of the AUXTRACE_INFO record
    GArray *chunks;         // TraceChunk: from AUXTRACE records
    GArray *sampled_chunks; // TraceChunk: from within samples, ordered by the sample's time
    GArray *losses;         // TraceChunk, without data: where a buffer was full
    GArray *stops;          // Switch: one for each AUX record, if there are no switch records

    uint32_t software_version;   // of the format of `ptview record`, or 0
    GArray *mapping_annotations; // MappingAnnotation
} PerfReader;
