// The open calls of user-level threads that wait for their turn, and whether such a call can be trusted to be
// the same call when its task goes on. The first pass pairs a thread's own switches
// (unwind/suspended_stacks.h), but cannot see tasks that were parked before the trace began or that move
// between threads.
#pragma once

#include "model/calls/call.h"
#include "model/work/progress.h"
#include "unwind/resync_decision.h"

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

typedef struct {
    CallBoundary left;
    uint32_t count;
    OpenCall calls[]; // outermost first
} ParkedTask;

// If a selected thread parks tasks, gives every thread its stack index, which parked_calls_new() then needs.
bool parked_calls_prepare(Session *session, const Selection *selection, Progress *progress, GError **error);

typedef struct ParkedCalls ParkedCalls;

// The thread must have its stack index.
ParkedCalls *parked_calls_new(Session *session, uint32_t thread);
void parked_calls_free(ParkedCalls *parked);

const TaskSwitch *parked_calls_switch(const ParkedCalls *parked, DecisionId id);

// Keeps a copy of the calls, which the switch `id` has parked.
void parked_calls_add(ParkedCalls *parked, DecisionId id, CallBoundary left, const OpenCall *calls,
                      uint32_t count);
// Takes out the task that the switch `id` parked, or with NO_DECISION the earliest. NULL if there is none.
// The caller frees the task with g_free().
ParkedTask *parked_calls_take(ParkedCalls *parked, DecisionId id);

// Whether no other task can pass for one that this thread has parked within `function`.
bool parked_calls_can_trust(ParkedCalls *parked, Place function);
// Whether tasks come to this thread from other threads, where their calls have been counted already.
bool parked_calls_migrate(ParkedCalls *parked);
