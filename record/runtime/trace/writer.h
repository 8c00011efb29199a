// Writes the part of a thread's log that translated code does not: times, events, and the change of chunks.
// A thread that is not recorded runs the same code, with a log that nobody reads.
#pragma once

#include "record/log/log.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/thread.h"
#include "record/runtime/trace/recorder.h"

#include <string.h>

enum {
    MIN_CLOCK_STEP = 32,
    MAX_CLOCK_STEP = 2048,
    // Between readings that lie this many microseconds apart, the thread may have been off the CPU.
    SUSPECT_MICROSECONDS = 20,
    // A load that moves the stack pointer by less stays on its stack, as after alloca.
    MIN_STACK_DISTANCE = 256,
};

// Starts the log of a new thread, or after an exec goes on with the log of `entry`. NULL means unrecorded.
void trace_begin(Thread *thread, SharedThread *entry);
// Leaves the place in the log for trace_begin() to find after an exec.
void trace_prepare_exec(Thread *thread);
// Tells the recorder that the thread will write no more. The trace must be off.
void trace_end(Thread *thread);

// Turns the trace on at the thread's pc, if it is off, and makes room for translated code to go on.
void trace_resume(Thread *thread);
// Turns the trace off, if it is on.
void trace_stop(Thread *thread, LogEventKind kind, uint64_t value);
// Marks the time until trace_resume() as the recorder's, whether the trace is on or off.
void trace_pause(Thread *thread);

// These log instructions that the runtime carries out, with the trace on. One branches to `target`. The other
// is an `xbegin` of that size at the thread's pc, which aborts at once.
void trace_indirect_branch(Thread *thread, uint64_t target);
void trace_aborted_transaction(Thread *thread, size_t size, uint64_t handler);

// Ends the record at the end of the log, whose other bytes are in place.
static inline void trace_commit(Thread *thread, uint8_t tag, size_t size)
{
    thread->log[size] = LOG_END;
    atomic_signal_fence(memory_order_release);
    thread->log[0] = tag;
    thread->log += size;
}

// The target of the indirect branch that is last in the log. Its top bytes lie past the end, and are 0 unless
// it is wild. A LOG_TIME at that target ends in the same way.
static inline uint64_t trace_last_target(const Thread *thread)
{
    uint64_t target;
    memcpy(&target, thread->log - (LOG_INDIRECT_SIZE - 1), sizeof target);
    return target;
}

static inline void trace_set_limit(Thread *thread)
{
    uint8_t *limit = thread->log + thread->trace.step;
    thread->log_limit = limit < thread->trace.chunk_limit ? limit : thread->trace.chunk_limit;
}

// A reading of the clock must follow.
static inline void trace_stack_load(Thread *thread, uint64_t from, uint64_t to)
{
    uint64_t distance = from < to ? to - from : from - to;
    if (!thread->trace.shared || distance < MIN_STACK_DISTANCE)
        return;

    LogStackLoad load = {.tag = LOG_END, .from = from, .to = to};
    memcpy(thread->log, &load, sizeof load);
    trace_commit(thread, LOG_STACK_LOAD, sizeof load);
}

// Stores complete in order, so one that misses the cache holds up all of the program's. This fetches what the
// step after the next will write, and starts the processor's own prefetcher on the next page. gcc drops a
// call to a function that only prefetches, unless it must inline it.
static inline __attribute__((always_inline)) void trace_prefetch(const Thread *thread)
{
    enum {
        LINE_SIZE = 64,
        LINES = 12
    };
    __builtin_prefetch(thread->log + PAGE_BYTES);
#pragma GCC unroll LINES
    for (size_t line = 0; line < LINES; line++)
        __builtin_prefetch(thread->log + thread->trace.step + line * LINE_SIZE);
}

// Logs the time at a poll before `pc`. Returns false instead if there is more to do than that.
static inline bool trace_tick(Thread *thread, uint64_t pc)
{
    TraceState *trace = &thread->trace;
    if (!trace->shared) {
        thread->log = thread->unread_log + LOG_TIME_SIZE;
        memcpy(thread->unread_log + 8, &pc, sizeof pc);
        thread->log_limit = trace->chunk_limit;
        return true;
    }

    uint64_t tsc = __builtin_ia32_rdtsc(), elapsed = tsc - trace->last_tsc, tick = shared->tick;
    if (thread->log >= trace->chunk_limit || *thread->log != LOG_END || shared->state == RECORDING_ENDED ||
        (elapsed > SUSPECT_MICROSECONDS * tick && shared->wants_off_cpu))
        return false;

    memcpy(thread->log + 1, &tsc, sizeof tsc);
    memcpy(thread->log + 8, &pc, sizeof pc);
    trace_commit(thread, LOG_TIME, LOG_TIME_SIZE);
    trace->last_tsc = tsc;

    trace_prefetch(thread);

    // The log's growth stands in for time, at the rate of the recent past. This has no branch to mispredict.
    uint64_t step = trace->step, lateness = elapsed < 4 * tick ? elapsed : 4 * tick;
    step += step / 8 - (step * lateness * trace->tick_inverse >> 32) / 8;
    step = step < MIN_CLOCK_STEP ? MIN_CLOCK_STEP : step;
    trace->step = (uint32_t)(step > MAX_CLOCK_STEP ? MAX_CLOCK_STEP : step);
    trace_set_limit(thread);
    return true;
}
