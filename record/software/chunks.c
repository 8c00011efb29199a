#include "record/software/chunks.h"

static uint32_t chunks_used(const SharedSegment *segment)
{
    return MIN(segment->shared->chunks_used, segment->chunk_count);
}

// The followed thread whose unpacked log the chunk holds, or NULL.
static const TracedThread *owner_of(const Collector *collector, const SharedChunk *chunk, FoundChunk *found)
{
    uint32_t state = chunk->state;
    if (state != CHUNK_OPEN && state != CHUNK_FULL)
        return NULL;
    found->thread = chunk->thread;
    found->sequence = chunk->sequence;
    if (found->thread >= collector->threads_used ||
        !traced_thread_is_followed(&collector->threads[found->thread]))
        return NULL;
    return &collector->threads[found->thread];
}

// A thread that the recording's end has not reached yet may still take its oldest chunk back.
static bool claim_last(SharedChunk *chunk, FoundChunk *found)
{
    uint32_t state = CHUNK_FULL;
    if (!atomic_compare_exchange_strong(&chunk->state, &state, CHUNK_PACKING) && state != CHUNK_OPEN)
        return false;
    found->sequence = chunk->sequence;
    return true;
}

// Threads that end come first, as another may go on under the same tid.
static int compare_found(const void *left, const void *right)
{
    const FoundChunk *a = left, *b = right;
    if (a->is_ending != b->is_ending)
        return a->is_ending ? -1 : 1;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

// The end of a thread is listed as a chunk after all its others.
GArray *chunks_list_ready(const Collector *collector)
{
    GArray *ready = g_array_new(false, false, sizeof(FoundChunk));
    for (uint32_t i = 0; i < collector->threads_used; i++) {
        FoundChunk end = {.chunk = NO_CHUNK, .thread = i, .sequence = UINT64_MAX, .is_ending = true};
        if (collector->threads[i].is_ending)
            g_array_append_val(ready, end);
    }
    if (collector->is_flight && ready->len == 0)
        return ready;

    for (uint32_t i = 0, count = chunks_used(collector->segment); i < count; i++) {
        SharedChunk *chunk = &collector->segment->shared->chunks[i];
        FoundChunk found = {.chunk = i};
        bool is_full = chunk->state == CHUNK_FULL;
        const TracedThread *thread = owner_of(collector, chunk, &found);
        if (!thread)
            continue;

        found.is_ending = thread->is_ending;
        if (thread->is_ending ? claim_last(chunk, &found) : is_full && !collector->is_flight)
            g_array_append_val(ready, found);
    }
    g_array_sort(ready, compare_found);
    return ready;
}

static void add_job(Collector *collector, PackJob job)
{
    g_queue_push_tail(&collector->jobs, g_memdup2(&job, sizeof job));
    collector->threads[job.thread].jobs_open++;
}

static void make_job(Collector *collector, const FoundChunk *found, uint64_t until)
{
    TracedThread *thread = &collector->threads[found->thread];
    if (found->chunk == NO_CHUNK) {
        thread->is_ending = false;
        thread->is_done = true;
        add_job(collector, (PackJob){.thread = found->thread, .chunk = NO_CHUNK});
        return;
    }

    // The chunk before it filled up just after the search had passed it. The next round finds both.
    bool is_next = found->sequence == thread->next_sequence;
    if (!is_next && !thread->is_ending)
        return;
    if (!thread->is_ending)
        collector->segment->shared->chunks[found->chunk].state = CHUNK_PACKING;

    PackJob job = {
        .thread = found->thread,
        .chunk = found->chunk,
        .skipped = is_next ? thread->flushed_size : 0,
        .until = until,
        .follows_loss = !is_next,
    };
    add_job(collector, job);
    thread->next_sequence = found->sequence + 1;
    thread->flushed_size = 0;
}

void chunks_make_jobs(Collector *collector, const GArray *ready)
{
    for (guint i = 0; i < ready->len; i++) {
        const FoundChunk *found = &g_array_index(ready, FoundChunk, i), *next = found + 1;
        uint64_t until = 0;
        if (i + 1 < ready->len && next->thread == found->thread && next->chunk != NO_CHUNK)
            until = piece_start_time(segment_log(collector->segment, next->chunk));
        make_job(collector, found, until ? until : UINT64_MAX);
    }
}

void chunks_release(SharedSegment *segment, uint32_t chunk)
{
    _Atomic uint32_t *state = &segment->shared->chunks[chunk].state;
    uint32_t packing = CHUNK_PACKING;
    if (atomic_compare_exchange_strong(state, &packing, CHUNK_PACKED))
        segment_wake(state);
}

void chunks_free_thread(SharedSegment *segment, uint32_t thread)
{
    for (uint32_t i = 0, count = chunks_used(segment); i < count; i++) {
        SharedChunk *chunk = &segment->shared->chunks[i];
        uint32_t state = chunk->state;
        if (state != CHUNK_FREE && state != CHUNK_TAKEN && chunk->thread == thread)
            chunk->state = CHUNK_FREE;
    }
    segment->shared->threads[thread].state = THREAD_FREE;
}

FoundChunk *chunks_find_oldest(const Collector *collector)
{
    FoundChunk *oldest = g_new(FoundChunk, collector->threads_used);
    for (uint32_t i = 0; i < collector->threads_used; i++)
        oldest[i] = (FoundChunk){.chunk = NO_CHUNK, .sequence = UINT64_MAX};

    for (uint32_t i = 0, count = chunks_used(collector->segment); i < count; i++) {
        FoundChunk found = {.chunk = i};
        if (owner_of(collector, &collector->segment->shared->chunks[i], &found) &&
            found.sequence < oldest[found.thread].sequence)
            oldest[found.thread] = found;
    }
    return oldest;
}
