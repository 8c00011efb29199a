// Joins the chunks that perf copied out of its trace buffers into one stream for each buffer.
#pragma once

#include "decode/input/storage.h"

typedef struct {
    Bytes data;
    uint64_t offset; // in the buffer's stream of bytes
    uint64_t reference_tsc;
    int32_t cpu, tid; // one of them identifies the buffer, and the other is NO_ID
} TraceChunk;

// Both take TraceChunks, reorder them, and fail if there are too many buffers.
// `losses` have no data: trace was lost at their offsets.
bool buffers_join(Recording *recording, GArray *chunks, GArray *losses, GError **error);
// For chunks that each contain the buffer's latest bytes, and so may overlap. Their offsets only order them.
bool buffers_join_snapshots(Recording *recording, GArray *chunks, GError **error);
