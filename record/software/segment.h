// The recorder's side of the memory that it shares with traced processes; see record/log/shared.h.
#pragma once

#include "record/base/failure.h"
#include "record/base/options.h"
#include "record/log/shared.h"

// A traced program can write anywhere in `shared`, so what says where things lie is kept apart.
typedef struct {
    Shared *shared;
    int id;
    uint32_t chunk_count;
    uint32_t chunks_seen, pages_prepared; // see segment_prepare_chunks()
} SharedSegment;

// Makes all settings but `tick` and `wants_off_cpu`. The calling thread must be the one that closes it.
bool segment_open(SharedSegment *segment, const char *program, const RecordOptions *options, GError **error);
void segment_close(SharedSegment *segment);

static inline const uint8_t *segment_log(const SharedSegment *segment, uint32_t chunk)
{
    return (const uint8_t *)segment->shared + shared_log_offset(segment->chunk_count, chunk);
}

// While rings grow, has the kernel make the pages of their next chunks, which the program would wait for.
void segment_prepare_chunks(SharedSegment *segment);

// Wakes the traced threads that wait for the word to change.
void segment_wake(_Atomic uint32_t *word);
void segment_ring_doorbell(SharedSegment *segment);
// Returns once the doorbell is no longer `seen`, or after the time.
void segment_await_doorbell(SharedSegment *segment, uint32_t seen, long nanoseconds);
