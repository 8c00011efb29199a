// The simulated kernel's tasks, and what their system calls do to them.
#pragma once

#include "tests/recorder/encoder/task.h"

// Makes the first thread of each copy of the run.
void kernel_boot(void);

// The task that has been ready for longest, or NULL when all have ended.
Task *kernel_next_task(void);

// Runs the task until it leaves the CPU. Returns whether it was preempted.
bool kernel_run_task(Task *task);

// Writes the table of threads.
void kernel_shut_down(void);
