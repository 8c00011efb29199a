// A perf.data that is being written. The header comes first and says that the size is unknown, so the file
// can be read however the recorder ends. One thread at a time may use it.
#pragma once

#include "record/file/tsc.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/uio.h>

// The id that every record's trailer carries: that of the event which stands for the sideband.
#define SIDEBAND_EVENT_ID 2
// CBR packets and the settings both give this ratio, so that a cycle is one tick of the TSC.
#define NOMINAL_RATIO 20

typedef struct {
    int descriptor;
    TscScale scale;
    uint64_t size;           // with what is still in `buffer`
    uint64_t written;        // bytes in the file, which end with a whole record
    GByteArray *buffer;      // records wait here for perf_file_flush()
    GByteArray *trace_index; // where each record with trace lies, as perf's feature lists them
    int error;               // the errno of the first write that failed. Nothing is written after it
} PerfFile;

// Writes the header, and the settings of per-thread PT. The descriptor stays the caller's.
PerfFile *perf_file_new(int descriptor, TscScale scale);
void perf_file_free(PerfFile *file);

#define PART(value) ((struct iovec){(void *)&(value), sizeof(value)})

// Adds a record whose body is the parts, each padded to eight bytes.
void perf_file_add(PerfFile *file, uint32_t type, uint16_t misc, const struct iovec *parts, size_t count);

// Trace of one thread. `offset` counts the bytes of its stream; one that skips ahead marks a loss.
typedef struct {
    uint32_t stream;
    int32_t tid;
    uint64_t offset;
    uint64_t tsc; // a time near it
    struct iovec head, body;
} TraceData;

void perf_file_add_trace(PerfFile *file, const TraceData *trace);
void perf_file_flush(PerfFile *file);

// One of the sections that follow the records.
typedef struct {
    unsigned number;
    GByteArray *body;
} Feature;

// Adds the features, whose numbers must rise, and completes the header.
void perf_file_finish(PerfFile *file, const Feature *features, size_t count);
