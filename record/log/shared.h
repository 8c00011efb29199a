// The memory that the recorder shares with every traced process.
//
// It is one System V segment: that needs no descriptor, which a program might close, and no room in /dev/shm.
// The recorder makes it with SHM_NORESERVE, attaches it and removes it at once; Linux lets others attach it
// by its id for as long as anyone has it. Only pages in use take memory.
//
// To start a command, the recorder fills in the settings, copies the runtime to a memfd with the segment's id
// at RUNTIME_SEGMENT_ID_OFFSET, and has a child exec that with the command's own arguments and environment.
// The runtime follows an exec by running /proc/self/exe, which is itself, in the same way.
//
// A traced thread may die between any two instructions, so nothing here is locked. Futexes are not private.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RUNTIME_SEGMENT_ID_OFFSET = 12, // of an int32_t, in the padding of the ELF identification

    SHARED_MAX_THREADS = 4096, // at one time
    SHARED_MAX_TRIGGERS = 16,
    SHARED_TAKEN_FILES = 4096,
    SHARED_PATH_SIZE = 4096,
    SHARED_QUEUE_SIZE = 32 << 10,
    CHUNK_SIZE = 256 << 10, // a log ends at least 64 bytes short of this, so a reader may load ahead
    // The logs start at a multiple of this, and all attach the segment at one, so that it can have huge
    // pages.
    SHARED_ALIGNMENT = 2 << 20,
};

typedef enum {
    // A thread whose ring is full waits until its oldest chunk is CHUNK_PACKED.
    RECORDING_WHOLE,
    // A thread whose ring is full also takes its oldest chunk back if that is CHUNK_FULL. The recorder may
    // change to this at any time, and raise `ring_chunks` with it.
    RECORDING_FLIGHT,
    // Final. Set by the recorder, or by the thread that meets the trigger. A running thread logs a LOG_PAUSE
    // at its next reading of the clock, and then leaves the segment alone. It waits for nothing any more, and
    // what it execs runs natively. The recorder need not wait for that: it reads open chunks as they are.
    RECORDING_ENDED,
} RecordingState;

typedef enum {
    CLOCK_COARSE,   // a LOG_TIME about every `tick` of the TSC
    CLOCK_AT_CALLS, // and at every call and return
} ClockMode;

// A thread takes free chunks until its ring has `ring_chunks` or none is left, and then reuses its oldest.
typedef enum {
    CHUNK_FREE,    // a thread takes it by compare-and-swap
    CHUNK_TAKEN,   // by a thread that has yet to fill in the fields; they mean nothing
    CHUNK_OPEN,    // being written. Once its thread or the recording has ended, read it up to LOG_END
    CHUNK_FULL,    // the recorder takes it by compare-and-swap, and reads the fields after that
    CHUNK_PACKING, // the recorder's
    CHUNK_PACKED,  // still in its thread's ring. The recorder stores this, then wakes the futex at `state`
} ChunkState;

typedef struct {
    _Atomic uint32_t state; // ChunkState
    uint32_t thread;        // an index into `threads`
    uint64_t sequence;      // counts the thread's chunks from 0. One that is missing was overwritten
    uint32_t size;          // of the log without its LOG_END, once the chunk is full
    uint32_t next;          // the runtime's own: the next chunk of the ring
    uint64_t padding;
} SharedChunk;

typedef enum {
    THREAD_FREE,  // a thread takes it by compare-and-swap
    THREAD_TAKEN, // by a thread that has yet to fill in the fields
    THREAD_LIVE,  // also across an exec, unless that changes the tid
    // The thread will write no more. The same holds for a live thread whose tid is gone, which the recorder
    // has to find out by itself. It then reads what is left, frees the thread's chunks, and frees this.
    THREAD_ENDED,
} SharedThreadState;

typedef struct {
    _Atomic uint32_t state; // SharedThreadState
    int32_t pid, tid;

    // Counts of the bytes that have passed through the thread's queue. The thread zeroes both before it goes
    // live. The recorder advances `consumed`, then wakes the futex there.
    _Atomic uint32_t sent, consumed;

    // The recorder's answer to a MESSAGE_MAP: where the trigger function starts in that mapping.
    uint32_t trigger_count;
    uint64_t triggers[SHARED_MAX_TRIGGERS];

    // The runtime's own, kept here so that it outlasts an exec.
    struct {
        uint32_t chunk, log_size, ring_size;
        uint64_t next_sequence;
        bool is_in_exec;
    } runtime;
} SharedThread;

typedef struct {
    // Messages, end to end. One may wrap around: byte N of the stream is at N % SHARED_QUEUE_SIZE.
    uint8_t queue[SHARED_QUEUE_SIZE];
    // The runtime's own: the path that was passed to exec, and the true /proc/PID/exe.
    char exec_name[SHARED_PATH_SIZE], exec_file[SHARED_PATH_SIZE];
} SharedBuffers;

typedef struct {
    // Settings, which the recorder makes before it starts the command.
    uint32_t chunk_count;
    uint32_t clock;     // ClockMode
    uint32_t tick;      // TSC ticks in about a microsecond
    bool has_trigger;   // see MESSAGE_MAP
    bool wants_off_cpu; // the kernel reports no switches, so threads log LOG_OFF_CPU
    // The command's path, after the search of PATH. As with execvp, sh runs a file of no known format.
    char command[SHARED_PATH_SIZE];
    // Robust and process-shared, and held by the recorder throughout. The kernel marks it when the recorder
    // dies, which threads take as RECORDING_ENDED.
    pthread_mutex_t recorder_alive;

    // The runtime's own, set as the command starts.
    struct {
        uint64_t address_space_ceiling, data_ceiling;
    } runtime;

    _Alignas(64) _Atomic uint32_t state; // RecordingState
    _Atomic uint32_t ring_chunks;        // at least 2
    _Atomic int32_t triggered_tid;       // set before `state` by the thread that met the trigger
    _Atomic int32_t command_error;       // errno, if the command could not be run; it exits with 126 or 127
    _Atomic uint32_t lost_threads;       // threads that ran untraced for want of a SharedThread or a chunk

    // A futex. Threads add one and wake it when they are about to wait, when they end, at the trigger, and
    // under RECORDING_WHOLE when a chunk is full. Other messages wait for the recorder's next round.
    _Alignas(64) _Atomic uint32_t doorbell;
    // Threads take the lowest free entry. None at or above these counts has ever been taken.
    _Atomic uint32_t threads_used, chunks_used;

    // The file_stamp_key() of files that the recorder need not read again. A key may displace another, which
    // only costs a wait.
    _Alignas(64) _Atomic uint64_t taken_files[SHARED_TAKEN_FILES];

    _Alignas(64) SharedThread threads[SHARED_MAX_THREADS];
    _Alignas(4096) SharedBuffers buffers[SHARED_MAX_THREADS];
    SharedChunk chunks[]; // their logs follow
} Shared;

static inline _Atomic uint64_t *shared_taken_file(Shared *shared, uint64_t key)
{
    return &shared->taken_files[key % SHARED_TAKEN_FILES];
}

static inline size_t shared_align(size_t address)
{
    return (address + SHARED_ALIGNMENT - 1) & -(size_t)SHARED_ALIGNMENT;
}

static inline size_t shared_log_offset(uint32_t chunk_count, uint32_t chunk)
{
    return shared_align(offsetof(Shared, chunks) + chunk_count * sizeof(SharedChunk)) +
           (size_t)chunk * CHUNK_SIZE;
}

static inline size_t shared_size(uint32_t chunk_count)
{
    return shared_log_offset(chunk_count, chunk_count);
}

static inline uint8_t *shared_log(Shared *shared, uint32_t chunk)
{
    return (uint8_t *)shared + shared_log_offset(shared->chunk_count, chunk);
}
