// A stint is one turn of a user-level thread, or task, on a thread: from the switch that starts or resumes
// the task to the switch that parks it. The follower sees stints thread after thread, and knows only the
// calls that begin within each. task.h joins a task's stints, and so the parts of its calls.
#pragma once

#include "model/calls/call_breaks.h"
#include "unwind/context_tree.h"

// A point in a thread's selected flow, with the thread's sums up to there.
typedef struct {
    Position last; // the last instruction before the point
    uint64_t time, instructions, off_cpu, gaps;
} CallBoundary;

typedef struct {
    Call call;
    void *tag; // NULL for a frame that is not reported
    // The thread's sums at the call's start, plus what was added to them while the call was parked.
    uint64_t instructions_before, off_cpu_before, gaps_before;
    ContextId context;
} OpenCall;

// Fills in the part of the call that lies before `end`, all but its time in the recorder.
static inline void open_call_measure(OpenCall *open, const CallBoundary *end, CallEnding ending)
{
    Call *call = &open->call;
    call->end = end->time;
    call->instructions = end->instructions - open->instructions_before;
    call->off_cpu = end->off_cpu - open->off_cpu_before;
    call->ending = (uint8_t)ending;
    call->misses_code = end->gaps != open->gaps_before;
}

typedef struct {
    OpenCall open;
    Place function;
    Place return_address; // NO_PLACE if the caller is not known
    bool is_tail_call;
    bool has_left_stack; // its call follows a load of the stack pointer, as the call of Go's scheduler does
    bool has_last;       // `open.call.to` is final, as the task has gone on where a selection cannot follow
} TaskFrame;

typedef enum {
    UNWIND_RETURN,
    UNWIND_JUMP,
    UNWIND_BREAK, // the task's stack is lost
} UnwindKind;

// Flow leaves frames that are older than the stint.
typedef struct {
    CallBoundary at;
    UnwindKind kind;
    Place place, function; // where flow goes on
    unsigned cause;        // of an UNWIND_BREAK
} TaskUnwinding;

// Names one parking of a task, where that is known without a look at its stack.
typedef uint64_t ParkingId;

#define NO_PARKING 0

typedef struct {
    uint32_t thread;
    CallBoundary start, end;

    Place landing, landing_function; // where a task went on; NO_PLACE if the stint resumes none
    ParkingId resumes;
    bool is_known_to_first_pass; // its decision names the parking, so a walk over the thread can follow the
                                 // task
    GArray *unwindings;          // TaskUnwinding; may be NULL

    GArray *frames; // TaskFrame, outermost first: those that began in the stint and are open at its end
    ParkingId parking;
    bool ends_in_switch; // else the thread's flow ends
} Stint;

// The index of the frame with which the thread left the task's stack for a scheduler's, or 0. The task can go
// on elsewhere from then on, while the scheduler is still running.
static inline guint stint_scheduler_frame(const Stint *stint)
{
    guint index = stint->frames->len;
    while (index > 0 && !g_array_index(stint->frames, TaskFrame, index - 1).has_left_stack)
        index--;
    return index > 0 ? index - 1 : 0;
}
