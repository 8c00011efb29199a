#include "record/runtime/trace/writer.h"

#include "record/runtime/system/kernel.h"
#include "record/runtime/trace/ring.h"

#include <time.h>

enum {
    // What may be logged past a chunk's limit. Between two polls lies at most a page of code, run forwards,
    // in which each branch takes two bytes and logs one.
    CHUNK_SLACK = 4096,
    FIRST_CLOCK_STEP = 256,
    MIN_OFF_CPU_NANOSECONDS = 5000, // less is within the error of comparing two clocks
};

static uint8_t *open_log(const SharedThread *entry)
{
    return shared_log(shared, entry->runtime.chunk);
}

static void use_unread_log(Thread *thread)
{
    thread->trace.shared = NULL;
    thread->log = thread->unread_log;
    thread->trace.chunk_limit = thread->unread_log + sizeof thread->unread_log - CHUNK_SLACK;
    thread->log_limit = thread->trace.chunk_limit;
}

static void open_chunk(Thread *thread)
{
    thread->log = ring_open_chunk(thread->trace.shared);
    if (thread->log) {
        thread->trace.chunk_limit = thread->log + CHUNK_SIZE - CHUNK_SLACK;
        return;
    }

    if (recorder_is_recording())
        shared->lost_threads++;
    trace_end(thread);
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec time = {0};
    KERNEL(SYS_clock_gettime, clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int64_t total_off_cpu(void)
{
    int64_t on_cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
    return read_clock(CLOCK_MONOTONIC_RAW) - on_cpu;
}

void trace_begin(Thread *thread, SharedThread *entry)
{
    thread->trace = (TraceState){.shared = entry, .is_paused = true, .step = FIRST_CLOCK_STEP};
    if (!entry) {
        use_unread_log(thread);
        return;
    }

    if (entry->runtime.ring_size == 0) {
        open_chunk(thread);
    } else {
        thread->log = open_log(entry) + entry->runtime.log_size;
        thread->trace.chunk_limit = open_log(entry) + CHUNK_SIZE - CHUNK_SLACK;
        thread->trace.is_paused = false; // the exec has stopped it, and loading the program will pause it
    }

    thread->trace.tick_inverse = UINT32_MAX / shared->tick;
    if (shared->wants_off_cpu)
        thread->trace.off_cpu = total_off_cpu();
    thread->trace.last_tsc = __builtin_ia32_rdtsc();
}

void trace_prepare_exec(Thread *thread)
{
    SharedThread *entry = thread->trace.shared;
    entry->runtime.log_size = (uint32_t)(thread->log - open_log(entry));
}

void trace_end(Thread *thread)
{
    if (thread->trace.shared)
        recorder_end_thread(thread->trace.shared);
    use_unread_log(thread);
}

static void write_event(Thread *thread, LogEventKind kind, uint64_t tsc, uint64_t value)
{
    LogEvent event = {.tag = LOG_END, .kind = (uint8_t)kind, .tsc = tsc, .value = value};
    memcpy(thread->log, &event, sizeof event);
    trace_commit(thread, LOG_EVENT, sizeof event);
}

static void log_event(Thread *thread, LogEventKind kind, uint64_t value)
{
    TraceState *trace = &thread->trace;
    if (!trace->shared)
        return;

    uint64_t tsc = __builtin_ia32_rdtsc();
    bool is_suspect = tsc - trace->last_tsc > SUSPECT_MICROSECONDS * (uint64_t)shared->tick;
    write_event(thread, kind, tsc, value);
    trace->last_tsc = tsc;
    if (!is_suspect || !shared->wants_off_cpu)
        return;

    int64_t total = total_off_cpu();
    if (total - trace->off_cpu >= MIN_OFF_CPU_NANOSECONDS)
        write_event(thread, LOG_OFF_CPU, tsc, (uint64_t)(total - trace->off_cpu));
    trace->off_cpu = total;
    trace->last_tsc = __builtin_ia32_rdtsc(); // or slow system calls would make each reading suspect
}

void trace_stop(Thread *thread, LogEventKind kind, uint64_t value)
{
    if (thread->trace.is_on)
        log_event(thread, kind, value);
    thread->trace.is_on = false;
}

void trace_pause(Thread *thread)
{
    if (!thread->trace.is_paused)
        log_event(thread, LOG_PAUSE, thread->pc);
    thread->trace.is_on = false;
    thread->trace.is_paused = true;
}

void trace_indirect_branch(Thread *thread, uint64_t target)
{
    memcpy(thread->log + 1, &target, LOG_INDIRECT_SIZE - 1);
    trace_commit(thread, LOG_INDIRECT, LOG_INDIRECT_SIZE);
}

void trace_aborted_transaction(Thread *thread, size_t size, uint64_t handler)
{
    log_event(thread, LOG_TRANSACTION, thread->pc);
    log_event(thread, LOG_ABORT, thread->pc + size);
    trace_indirect_branch(thread, handler);

    // A replay of the log starts after its last event.
    thread->trace.start = thread->log;
    thread->trace.start_pc = handler;
}

void trace_resume(Thread *thread)
{
    SharedThread *entry = thread->trace.shared;
    if (!entry) {
        use_unread_log(thread);
    } else if (!recorder_is_recording()) {
        trace_pause(thread);
        use_unread_log(thread);
    } else if (thread->log >= thread->trace.chunk_limit) {
        trace_pause(thread);
        ring_close_chunk(entry, (uint32_t)(thread->log - open_log(entry)));
        open_chunk(thread);
    }

    if (!thread->trace.is_on) {
        log_event(thread, LOG_START, thread->pc);
        thread->trace.start = thread->log;
        thread->trace.start_pc = thread->pc;
        thread->trace.is_on = true;
        thread->trace.is_paused = false;
        trace_set_limit(thread);
    }
}
