// One invocation of a function, and the ways to measure it.
#pragma once

#include "model/session/session.h"

typedef enum {
    CALL_RETURNED,
    CALL_JUMPED_OUT, // by longjmp or an exception, or by a tail call that folds its chain
    CALL_UNSEEN,     // the trace, the selection or the stack broke off first
} CallEnding;

// A call lasts from its function's first instruction until its frame is left, so it contains its callees,
// tail calls and signal handlers. In a call that is not whole, the fields describe the part that was seen.
typedef struct {
    Place function;       // its entry
    Position from, to;    // its first instruction and its last, or the last before a parking (docs/stacks.md)
    uint64_t start, end;  // NO_TIME if the trace is untimed
    uint64_t in_recorder; // nanoseconds of that time in which the software engine held the thread up
    uint64_t off_cpu;     // nanoseconds of the rest
    uint64_t parked;      // nanoseconds of the rest in which its user-level thread waited; not in `off_cpu`
    uint64_t start_error; // it may have begun this much later, if the clock advances unevenly
    uint64_t first_instruction; // how many of the thread's selected instructions came before the call
    uint64_t instructions;      // its own, without those that other user-level threads ran meanwhile
    uint32_t thread;            // on which it began
    uint8_t ending;             // CallEnding
    bool has_start;
    bool is_rest;         // it continues a call that broke off earlier, and was reported then
    bool misses_code : 1; // some of it ran in missing code, which `instructions` leaves out

    // Where parked calls are not joined, these tell why a piece of one is not whole.
    bool is_resumed : 1; // it begins as its user-level thread goes on
    bool parks : 1;      // it ends as the thread switches away from its user-level thread
} Call;

static inline bool call_is_whole(const Call *call)
{
    return call->has_start && call->ending != CALL_UNSEEN;
}

// Why the call is not whole, or "jumped out"; NULL if it was seen from its start to its return.
const char *call_remark(const Call *call);

typedef enum {
    MEASURE_ELAPSED,
    MEASURE_ON_CPU,
    MEASURE_INSTRUCTIONS,
    MEASURE_COUNT,
} Measure;

static inline uint64_t call_measure(const Call *call, Measure measure)
{
    if (measure == MEASURE_INSTRUCTIONS)
        return call->instructions;
    return call->end - call->start - call->in_recorder -
           (measure == MEASURE_ON_CPU ? call->off_cpu + call->parked : 0);
}

// The least that the call can have taken, given the clock's resolution at its start.
static inline uint64_t call_measure_at_least(const Call *call, Measure measure)
{
    uint64_t value = call_measure(call, measure);
    return measure == MEASURE_INSTRUCTIONS ? value : value - MIN(value, call->start_error);
}

// Narrows the selection to the call.
static inline void call_select(const Call *call, Selection *selection)
{
    selection->has_from = selection->has_to = true;
    selection->from = call->from;
    selection->to = call->to;
}

// An interval that a thread spent off the CPU. It may be empty.
typedef struct {
    uint64_t from, to;
    uint32_t thread;
} Pause;

// The pause between the thread's execution of this rank and the next execution. It is empty where a
// hole hides what the thread did.
static inline Pause pause_after(const Schedule *schedule, const Thread *thread, guint rank)
{
    const uint32_t *pair = &g_array_index(thread->executions, uint32_t, rank);
    const Execution *next = schedule_execution(schedule, pair[1]);
    const Execution *before = schedule_execution(schedule, pair[0]);
    return (Pause){.from = before->precedes_hole ? next->start : MIN(before->end, next->start),
                   .to = next->start,
                   .thread = next->thread};
}

// The part of a pause that is the program's own, and not spent waiting for the recorder.
static inline uint64_t pause_length(const Session *session, uint32_t thread, Pause pause)
{
    return pause.to - pause.from - session_time_in_recorder(session, thread, pause.from, pause.to);
}
