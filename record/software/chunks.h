// Finds the chunks that are ready to be packed, and gives chunks back to the threads.
#pragma once

#include "record/software/collector_state.h"

typedef struct {
    uint32_t chunk, thread;
    uint64_t sequence;
    bool is_ending; // its thread is
} FoundChunk;

// The full chunks (FoundChunk), in each thread's order; in a flight recording, only of threads that are
// ending. For such a thread the open chunk follows, and then NO_CHUNK for its end.
GArray *chunks_list_ready(const Collector *collector);
void chunks_make_jobs(Collector *collector, const GArray *ready);

// Lets the thread write the chunk again.
void chunks_release(SharedSegment *segment, uint32_t chunk);
// Frees all chunks of a thread that is gone, and then its SharedThread.
void chunks_free_thread(SharedSegment *segment, uint32_t thread);

// For each SharedThread, the lowest-numbered chunk that it has not had packed, or NO_CHUNK. The caller frees
// the list.
FoundChunk *chunks_find_oldest(const Collector *collector);
