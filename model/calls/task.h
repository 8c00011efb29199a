// The stack of a user-level thread, with its open calls, as it goes from stint to stint.
#pragma once

#include "model/calls/stint.h"

// Where the calls of tasks go when they end.
typedef struct {
    const Session *session;
    void *data;
    // `cause` is why a call that is CALL_UNSEEN broke off.
    void (*report)(void *data, void *tag, const Call *call, unsigned cause);
    GHashTable
        *scheduler_calls; // a set of the return addresses of calls that have proved to enter a scheduler
} TaskOutput;

typedef struct Task Task;

// A task of which nothing is known.
Task *task_new(void);
// The same stack, without calls.
Task *task_copy_stack(const Task *task);
// Ends the task's calls where it was left, as partial for this cause, and frees it. Accepts NULL.
void task_end(Task *task, unsigned cause, TaskOutput *output);

// Equal for tasks that wait under the same stack. The caller frees it.
GBytes *task_stack_key(const Task *task);
// The earliest time at which another thread can have resumed the task.
uint64_t task_parked_at(const Task *task);

typedef enum {
    FIT_NONE,
    FIT_FUNCTION, // the stint lands in one of the task's functions, as a longjmp does
    FIT_RETURN,   // the stint lands at one of the task's return addresses
} TaskFit;

// Whether the stint's landing and all its returns agree with the task's stack.
TaskFit task_fit(const Task *task, const Stint *stint);

// Notes that the stint may resume the task, which shows the scheduler's frames for what they are.
void task_note_landing(const Task *task, const Stint *stint, TaskOutput *output);

// Runs the task through its next stint, and reports the calls that end. `is_local` says that the first pass
// over the stint's thread has found the task too. Returns whether the task is parked afterwards.
bool task_run(Task *task, const Stint *stint, bool is_local, TaskOutput *output);
