// The parked tasks of a process whose tasks move between threads, and the search for the one that a stint
// resumes, by stacks alone. A task is known only if no other that is waiting at that time fits the stint's
// returns. So every stint of the process must come here, in order of its start.
#pragma once

#include "model/calls/task.h"

typedef struct WaitingTasks WaitingTasks;

// The times of two threads may be out of order by up to `clock_error`. `output` must outlive the result.
WaitingTasks *waiting_tasks_new(uint64_t clock_error, TaskOutput *output);
// Ends the calls of the tasks that still wait, as partial for this cause.
void waiting_tasks_free(WaitingTasks *waiting, unsigned cause);

// Takes over the task.
void waiting_tasks_add(WaitingTasks *waiting, Task *task);
// Takes out the task that the stint resumes. If several fit, their calls end as partial, and the result is a
// task without calls.
Task *waiting_tasks_take(WaitingTasks *waiting, const Stint *stint);
// Whether there are so many different stacks that searching them takes too long.
bool waiting_tasks_are_too_many(const WaitingTasks *waiting);
