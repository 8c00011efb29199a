// Finds the task that each stint of one process resumes, and runs the task through the stint. In order of
// preference, a task is known:
// - by its stack pointer, in a software recording (stack_loads.h);
// - if tasks stay on their threads, by the first pass over the thread (unwind/suspended_stacks.h);
// - if they move, by the stacks of all that wait in the process (waiting_tasks.h).
// The last two need to have seen every task from its start.
#pragma once

#include "model/calls/task.h"
#include "unwind/resync_decision.h"

typedef struct TaskPairing TaskPairing;

// Whether the thread, which must have its stack index, ever parks a task.
bool thread_parks_tasks(const Session *session, uint32_t thread);

// All threads must have their stack indexes. `output` must outlive the result.
TaskPairing *task_pairing_new(Session *session, const Selection *selection, int32_t pid, TaskOutput *output);
// Reports the calls that are left. Accepts NULL.
void task_pairing_finish(TaskPairing *pairing);

// Whether a task that the thread resumes, but has not parked, has had its calls counted elsewhere.
bool task_pairing_has_seen_tasks(const TaskPairing *pairing, uint32_t thread);

// Where a jump goes that looks like a longjmp within the running task.
typedef enum {
    JUMP_WITHIN_TASK,
    JUMP_TO_OTHER_TASK,
    JUMP_IN_DOUBT, // a task from another thread may wait in the same function
} JumpTarget;

// The jump ends at `time`, and the running task has been on the thread since `since`.
JumpTarget task_pairing_jump_target(const TaskPairing *pairing, uint32_t thread, uint64_t since,
                                    uint64_t time);

// The ids for a stint. `since` is the start of the thread's stint before the switch `id`.
ParkingId task_pairing_resumed(const TaskPairing *pairing, const Stint *stint, uint64_t since, DecisionId id);
ParkingId task_pairing_parking(const TaskPairing *pairing, const Stint *stint, DecisionId id);

// Takes over the stint's arrays. Its calls may be reported only when the process is finished.
void task_pairing_add(TaskPairing *pairing, const Stint *stint);
// From this time on, a gap may hide switches of tasks.
void task_pairing_add_gap(TaskPairing *pairing, uint64_t time, GapCause cause);
