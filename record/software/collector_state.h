// The state that the parts of the collector share.
#pragma once

#include "record/code/processes.h"
#include "record/pack/size_limit.h"
#include "record/software/kernel_switches.h"
#include "record/software/segment.h"

#define NO_CHUNK UINT32_MAX

// What the recorder knows of the thread that has a SharedThread.
typedef struct {
    Stream *stream; // NULL while it has none
    int32_t pid;
    uint64_t next_sequence; // of the first chunk that no job has
    size_t flushed_size;    // of that chunk's log, which is in the file already
    uint64_t exit_tsc;      // when it was known to be gone, or 0
    unsigned jobs_open;     // made, and not handed back yet
    bool has_told_exit;     // `exit_tsc` is its own last reading of the clock
    bool is_ending;         // this round takes all that is left of it
    bool is_done;           // only its jobs remain
} TracedThread;

static inline bool traced_thread_is_followed(const TracedThread *thread)
{
    return thread->stream && !thread->is_done;
}

typedef struct {
    uint32_t thread;   // index of the SharedThread
    uint32_t chunk;    // NO_CHUNK for the end of the thread
    size_t skipped;    // bytes of the log that were packed before
    uint64_t until;    // a time by which the log has ended
    bool follows_loss; // the chunks before it were overwritten
    GArray *marks;     // Mark, once the job is taken
    PackedPiece piece; // once it is packed
} PackJob;

typedef struct {
    SharedSegment *segment;
    PerfFile *file;
    Processes *processes;
    KernelSwitches *switches; // or NULL
    Observer *observer;
    bool is_flight;

    TracedThread threads[SHARED_MAX_THREADS];
    uint32_t threads_used;
    GHashTable *streams; // Stream, by tid
    SizeLimit limit;
    GQueue jobs; // PackJob, not taken yet
    uint64_t next_inspection;
    bool awaits_exits; // the command has ended, so each round looks for threads that were killed with it

    uint32_t live_threads, thread_count;
    uint64_t lost_switches;
    bool lacks_start;
    bool has_ended; // no round will make more jobs
    uint64_t end_tsc;
} Collector;
