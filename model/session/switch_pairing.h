// Pairs switch records into executions. Only schedule.c uses this.
#pragma once

#include "model/session/schedule.h"

// The index of a task's thread, which is added if it is new. `cpu` matters only for the idle task.
uint32_t schedule_add_thread(Schedule *schedule, int32_t pid, int32_t tid, int32_t cpu);

// Appends the executions, in no particular order and without their streams. A stretch in which the records do
// not tell who ran has thread NO_INDEX.
void schedule_add_executions(Schedule *schedule, const Recording *recording);
