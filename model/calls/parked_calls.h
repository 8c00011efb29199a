// Cuts the flow that the follower passes into stints (stint.h), and has the calls that were parked joined and
// reported. Threads must come in the schedule's order.
#pragma once

#include "model/calls/task_pairing.h"
#include "model/pt/span.h"

// If a selected thread parks tasks, gives every thread its stack index, which the functions below then need.
bool parked_calls_prepare(Session *session, const Selection *selection, Progress *progress, GError **error);

typedef struct ParkedCalls ParkedCalls;

// `output` needs no `scheduler_calls`.
ParkedCalls *parked_calls_new(Session *session, const Selection *selection, TaskOutput output);
// Reports the calls that are left, and frees `parked`.
void parked_calls_finish(ParkedCalls *parked);

// Returns whether the thread parks tasks. If not, only parked_calls_note_gap() may be called for it.
bool parked_calls_begin_thread(ParkedCalls *parked, uint32_t thread);
void parked_calls_note_gap(ParkedCalls *parked, uint64_t time, GapCause cause);

// Whether the context's call follows a load of the stack pointer. Such a call must be begun, even with no
// tag.
bool parked_calls_leaves_stack(ParkedCalls *parked, ContextId context);
// Whether a task that the thread resumes, but has not parked, has had its calls counted elsewhere.
bool parked_calls_have_seen_tasks(const ParkedCalls *parked);
// See task_pairing_jump_target().
JumpTarget parked_calls_jump_target(const ParkedCalls *parked, uint64_t since, uint64_t time);

// Ends the thread's stint, with the calls that began in it and are still open. `id` is the switch that parks
// the task, or NO_DECISION if the thread's flow ends.
void parked_calls_end_stint(ParkedCalls *parked, CallBoundary end, const OpenCall *calls, uint32_t count,
                            DecisionId id);
// Parks these calls as a task of their own. Their callers go on, and so does the stint.
void parked_calls_split_off(ParkedCalls *parked, CallBoundary end, const OpenCall *calls, uint32_t count,
                            DecisionId id);
// Begins the next stint, which the run's switch leads to.
void parked_calls_begin_stint(ParkedCalls *parked, CallBoundary start, const Run *run);
void parked_calls_unwind(ParkedCalls *parked, TaskUnwinding unwinding);
