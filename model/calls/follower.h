// The state of calls_follow(), which follow.c shares with open_calls.c and follow_tasks.c.
#pragma once

#include "model/calls/call_watcher.h"
#include "model/calls/clock.h"
#include "model/calls/parked_calls.h"
#include "model/pt/system_call_number.h"
#include "model/stacks/context_filter.h"
#include "model/stacks/hiding.h"

// The watcher's tag for one context.
typedef struct {
    void *tag;
    bool is_known;
} ContextTag;

// The last code that ran.
typedef struct {
    const Run *run; // NULL after a break
    const Span *span;
    uint32_t end_step;     // of its slice
    uint64_t instructions; // the thread's, before step 0 of the span
} LastCode;

typedef struct {
    Session *session;
    const Selection *selection; // without its time range, which is the walk's business
    Hiding *hiding;
    const CallWatcher *watcher;
    const Progress *progress;
    bool has_stopped;
    uint64_t gaps_by_cause[GAP_CAUSE_COUNT];
    CallClock clock;
    ParkedCalls *parked;
    unsigned break_cause; // of the calls that break off now
    uint64_t breaks_by_cause[BREAK_CAUSE_COUNT];

    // Of the current thread.
    uint32_t thread;
    const Context *contexts;
    const GArray *decisions; // ResyncDecision
    ContextFilter *filter;
    bool parks_tasks;
    bool joins_tasks;              // and the watcher wants their calls joined
    const GArray *recorder_pauses; // may be NULL
    ContextTag *tags;              // by ContextId
    GHashTable *broken;     // by function: how many of its calls broke off, and have not been seen since
    guint rank;             // of the current execution, among the thread's
    guint accounted_rank;   // of the execution that `off_cpu` reaches
    uint64_t instructions;  // before the current slice
    uint64_t off_cpu, gaps; // sums so far

    Call blank_call; // what all calls that begin in the current slice share; quicker to copy than to build
    OpenCall *open;  // by level, outermost first
    uint32_t depth, capacity;
    uint32_t first_untimed; // the calls from this level on have not seen the clock advance
    uint32_t resumed_depth; // so many frames are older than the stint, and `parked` has their calls
    bool is_resuming;       // the frames that open now belong to a task whose calls have been counted
    bool is_switching;      // frames break off or open now for a switch of tasks that is certain
    uint64_t task_start;    // when the running task came to the thread
    LastCode previous;
    uint64_t last_end; // of any call
    bool is_after_gap;
    GapCause gap_cause;
    uint64_t gap_start; // of the part of that gap that has not been reported; NO_TIME if there is none

    SystemCallReader system_calls;
    OpenCall system_call;       // it has no tag unless the thread is in one that is reported
    uint32_t system_call_level; // how many frames were open when it began
} Follower;

static inline const Context *follower_context(const Follower *follower, uint32_t level)
{
    return &follower->contexts[follower->open[level].context];
}

// The point after the last code that ran.
static inline CallBoundary follower_point_after_last(const Follower *follower, uint64_t time)
{
    const LastCode *previous = &follower->previous;
    uint32_t end_step = MIN(previous->run->step + previous->run->instructions, previous->end_step);
    CallBoundary point = {.last = previous->span->position,
                          .time = time,
                          .instructions = previous->instructions + end_step,
                          .off_cpu = follower->off_cpu,
                          .gaps = follower->gaps};
    point.last.step = end_step - 1;
    return point;
}

// Whether the last code lies in the span. A walk may build a span anew for each of its slices.
static inline bool follower_stays_in_span(const Follower *follower, const Span *span)
{
    return position_in_same_span(follower->previous.span->position, span->position);
}

// Whether the last branch led straight to the run. The target of a span's last branch is not known.
static inline bool follower_is_target(const Follower *follower, const Span *span, const Run *run)
{
    const LastCode *previous = &follower->previous;
    return !follower->is_after_gap &&
           (previous->run->target == run->place ||
            (previous->run->target == NO_PLACE && !follower_stays_in_span(follower, span)));
}

static inline bool follower_has_returned(const Follower *follower)
{
    uint8_t exit = follower->previous.run->exit;
    return !follower->is_after_gap && (exit == INSTRUCTION_RETURN || exit == INSTRUCTION_FAR_RETURN);
}
