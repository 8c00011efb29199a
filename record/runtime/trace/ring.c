#include "record/runtime/trace/ring.h"

#include "record/log/log.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/trace/recorder.h"

#include <linux/mman.h>

void ring_close_chunk(SharedThread *entry, uint32_t size)
{
    SharedChunk *chunk = &shared->chunks[entry->runtime.chunk];
    chunk->size = size;
    chunk->state = CHUNK_FULL;
    if (shared->state == RECORDING_WHOLE)
        recorder_ring_doorbell();
}

static bool take(SharedChunk *chunk, uint32_t state)
{
    return chunk->state == state && atomic_compare_exchange_strong(&chunk->state, &state, CHUNK_TAKEN);
}

// Takes a free chunk and puts it after the newest.
static bool grow(SharedThread *entry)
{
    // Part of the pool is kept for the first chunks of threads.
    uint32_t count = shared->chunk_count - (entry->runtime.ring_size ? shared->chunk_count / 8 : 0);
    for (uint32_t i = 0; i < count; i++) {
        SharedChunk *chunk = &shared->chunks[i];
        if (!take(chunk, CHUNK_FREE))
            continue;

        shared_raise(&shared->chunks_used, i + 1);
        SharedChunk *newest = entry->runtime.ring_size++ ? &shared->chunks[entry->runtime.chunk] : chunk;
        chunk->next = newest->next;
        newest->next = i;
        entry->runtime.chunk = i;
        // This is quicker than faults. As a read, it maps many pages at once, and writable all the same.
        KERNEL(SYS_madvise, shared_log(shared, i), CHUNK_SIZE, MADV_POPULATE_READ);
        return true;
    }
    return false;
}

static bool reuse_oldest(SharedThread *entry)
{
    uint32_t index = shared->chunks[entry->runtime.chunk].next;
    SharedChunk *oldest = &shared->chunks[index];
    for (;;) {
        uint32_t state = oldest->state;
        bool is_spent = state == CHUNK_PACKED || (state == CHUNK_FULL && shared->state == RECORDING_FLIGHT);
        if (is_spent && take(oldest, state))
            break;
        if (!is_spent && !recorder_wait(&oldest->state, state))
            return false;
    }

    entry->runtime.chunk = index;
    return true;
}

uint8_t *ring_open_chunk(SharedThread *entry)
{
    uint32_t size = entry->runtime.ring_size;
    bool has_grown = size < shared->ring_chunks && grow(entry);
    if (!has_grown && (size == 0 || !reuse_oldest(entry)))
        return NULL;

    SharedChunk *chunk = &shared->chunks[entry->runtime.chunk];
    uint8_t *log = shared_log(shared, entry->runtime.chunk);
    *log = LOG_END;
    chunk->thread = (uint32_t)(entry - shared->threads);
    chunk->sequence = entry->runtime.next_sequence++;
    chunk->state = CHUNK_OPEN;
    return log;
}
