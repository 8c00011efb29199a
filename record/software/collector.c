#include "record/software/collector.h"

#include "record/software/chunks.h"
#include "record/software/inbox.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum {
    INSPECTION_PERIOD_NS = 100 * 1000 * 1000,
    // How long threads that outlive the recording get to notice its end, at their next reading of the clock.
    STOP_DELAY_US = 1000,
    LOG_CAPACITY = CHUNK_SIZE - 64,
    // A thread's first switches can come before the thread is seen. An untraced one's are of no use.
    MOST_UNCLAIMED_MARKS = 1024,
};

void collector_init(Collector *collector, uint64_t size_limit)
{
    collector->streams = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)stream_free);
    collector->limit = (SizeLimit){.output = {.file = collector->file}, .limit = size_limit};
}

void collector_clear(Collector *collector)
{
    g_hash_table_unref(collector->streams);
}

static Stream *stream_of(Collector *collector, int32_t tid)
{
    Stream *stream = g_hash_table_lookup(collector->streams, GINT_TO_POINTER(tid));
    if (!stream)
        g_hash_table_insert(collector->streams, GINT_TO_POINTER(tid), stream = stream_new(tid));
    return stream;
}

static void take_switch(void *data, int32_t tid, Mark mark)
{
    Stream *stream = stream_of(data, tid);
    if (stream->threads == 0 && marks_count(&stream->marks) > MOST_UNCLAIMED_MARKS)
        marks_forget(&stream->marks, mark.tsc);
    marks_add(&stream->marks, mark);
}

static void follow_thread(Collector *collector, TracedThread *thread, const SharedThread *shared)
{
    *thread = (TracedThread){.stream = stream_of(collector, shared->tid), .pid = shared->pid};
    collector->thread_count += thread->stream->threads++ == 0;
    collector->live_threads++;
    processes_add_thread(collector->processes, thread->pid);
}

// A thread that is killed cannot say so.
static bool has_vanished(const TracedThread *thread)
{
    return tgkill(thread->pid, thread->stream->tid, 0) != 0 && errno == ESRCH;
}

static void review_threads(Collector *collector, bool is_thorough, bool is_last)
{
    const Shared *shared = collector->segment->shared;
    collector->threads_used = MAX(collector->threads_used, MIN(shared->threads_used, SHARED_MAX_THREADS));
    for (uint32_t i = 0; i < collector->threads_used; i++) {
        TracedThread *thread = &collector->threads[i];
        uint32_t state = shared->threads[i].state;
        if (!thread->stream && (state == THREAD_LIVE || state == THREAD_ENDED))
            follow_thread(collector, thread, &shared->threads[i]);
        if (!traced_thread_is_followed(thread))
            continue;

        bool is_gone = state == THREAD_ENDED || (is_thorough && has_vanished(thread));
        if (is_gone && !thread->exit_tsc)
            thread->exit_tsc = tsc_now();
        thread->is_ending = is_gone || is_last;
        collector->live_threads -= is_gone;
    }
}

static StreamEntry entry_for(const Collector *collector, const PackJob *job)
{
    const TracedThread *thread = &collector->threads[job->thread];
    return (StreamEntry){
        .stream = thread->stream,
        .pid = thread->pid,
        .stand_in_cpu = collector->switches ? NO_STAND_IN_CPU : job->thread,
        .piece = job->piece,
        .is_end = job->chunk == NO_CHUNK,
        .has_exited = thread->exit_tsc != 0,
        .ran_until = thread->has_told_exit ? thread->exit_tsc : 0,
    };
}

static void write_job(Collector *collector, const PackJob *job)
{
    if (job->follows_loss && !collector->lacks_start) {
        annotate_drop(collector->file, DROPPED_BY_LAST);
        collector->lacks_start = true;
    }

    StreamEntry entry = entry_for(collector, job);
    const TracedThread *thread = &collector->threads[job->thread];
    if (entry.is_end ? thread->next_sequence > 0 : entry.piece.start.is_on) {
        stream_claim_marks(&entry);
        size_limit_add(&collector->limit, &entry);
    } else {
        piece_clear(&entry.piece);
    }
    collector->observer->bytes_written = collector->file->written;
}

static void give_marks(const Collector *collector, PackJob *job)
{
    const uint8_t *log = segment_log(collector->segment, job->chunk) + job->skipped;
    job->marks =
        marks_copy(&collector->threads[job->thread].stream->marks, piece_start_time(log), job->until);
}

static void pack_log(const Collector *collector, PackJob *job, uint8_t *buffer)
{
    g_autoptr(GArray) marks = g_steal_pointer(&job->marks);
    PieceSource source = {
        .log = segment_log(collector->segment, job->chunk) + job->skipped,
        .size = LOG_CAPACITY - MIN(job->skipped, LOG_CAPACITY),
        .marks = (const Mark *)marks->data,
        .mark_count = marks->len,
        .scale = collector->file->scale,
    };
    job->piece = piece_pack(&source, buffer);
}

// A thread that sleeps fills no chunk. What it has logged so far is written all the same, so that the file
// has it should the recorder be killed. All that happened by `known_until` must have been read.
static void flush_if_asleep(Collector *collector, uint32_t index, uint32_t chunk, uint64_t known_until,
                            uint8_t *buffer)
{
    TracedThread *thread = &collector->threads[index];
    PackJob job = {.thread = index, .chunk = chunk, .skipped = thread->flushed_size, .until = UINT64_MAX};
    give_marks(collector, &job);
    pack_log(collector, &job, buffer);

    PackState end = job.piece.end;
    if (!job.piece.start.is_on || end.is_on || end.is_paused || end.tsc > known_until) {
        piece_clear(&job.piece);
        return;
    }
    thread->flushed_size += job.piece.log_size;
    write_job(collector, &job);
}

static void inspect_rings(Collector *collector, uint64_t known_until, uint8_t *buffer)
{
    g_autofree FoundChunk *oldest = chunks_find_oldest(collector);
    for (uint32_t i = 0; i < collector->threads_used; i++) {
        if (oldest[i].chunk == NO_CHUNK)
            continue;
        if (!collector->is_flight) {
            if (collector->threads[i].jobs_open == 0 &&
                oldest[i].sequence == collector->threads[i].next_sequence)
                flush_if_asleep(collector, i, oldest[i].chunk, known_until, buffer);
            continue;
        }

        // The time counts only if the thread has not taken the chunk back meanwhile.
        uint64_t start = piece_start_time(segment_log(collector->segment, oldest[i].chunk));
        if (collector->segment->shared->chunks[oldest[i].chunk].sequence == oldest[i].sequence)
            marks_forget(&collector->threads[i].stream->marks, start);
    }
}

static bool must_end(const Collector *collector)
{
    return collector->segment->shared->state == RECORDING_ENDED || collector->file->error ||
           size_limit_is_exhausted(&collector->limit);
}

// Chunks are found before messages and switches are read, so that all which a chunk depends on is known when
// it is packed.
void collector_run_round(Collector *collector, uint8_t *buffer)
{
    uint64_t start = tsc_now();
    bool is_last = must_end(collector);
    if (is_last) {
        collector->segment->shared->state = RECORDING_ENDED;
        collector->end_tsc = start;
        if (collector->live_threads > 0)
            usleep(STOP_DELAY_US);
    }

    bool inspects = start >= collector->next_inspection;
    review_threads(collector, inspects || is_last || collector->awaits_exits, is_last);
    g_autoptr(GArray) ready = chunks_list_ready(collector);

    uint64_t known_until = tsc_now();
    inbox_read(collector, is_last ? UINT64_MAX : known_until);
    if (collector->switches)
        collector->lost_switches +=
            kernel_switches_read(collector->switches, collector->file->scale, take_switch, collector);
    chunks_make_jobs(collector, ready);

    if (collector->is_flight && g_queue_is_empty(&collector->jobs))
        segment_prepare_chunks(collector->segment);
    if (inspects) {
        inspect_rings(collector, known_until, buffer);
        perf_file_flush(collector->file);
        collector->next_inspection = start + tsc_ticks(collector->file->scale, INSPECTION_PERIOD_NS);
    }
    collector->has_ended = is_last;
}

PackJob *collector_take_job(Collector *collector)
{
    PackJob *job = g_queue_pop_head(&collector->jobs);
    if (job && job->chunk != NO_CHUNK)
        give_marks(collector, job);
    return job;
}

void collector_pack(const Collector *collector, PackJob *job, uint8_t *buffer)
{
    if (job->chunk == NO_CHUNK)
        return;
    pack_log(collector, job, buffer);
    chunks_release(collector->segment, job->chunk);
}

static void forget_thread(Collector *collector, uint32_t index)
{
    TracedThread *thread = &collector->threads[index];
    // Another thread of the process goes on under this tid after an exec.
    bool is_replaced = --thread->stream->threads > 0;
    if (thread->exit_tsc && !is_replaced) {
        RecordOrigin origin = {.pid = thread->pid, .tid = thread->stream->tid, .tsc = thread->exit_tsc};
        sideband_exit(collector->file, origin);
    }
    processes_remove_thread(collector->processes, thread->pid);

    if (thread->exit_tsc && !collector->has_ended)
        chunks_free_thread(collector->segment, index);
    *thread = (TracedThread){0};
}

void collector_hand_back(Collector *collector, PackJob *job)
{
    write_job(collector, job);
    collector->threads[job->thread].jobs_open--;
    if (job->chunk == NO_CHUNK)
        forget_thread(collector, job->thread);
    g_free(job);
}
