// A simulated thread, and the replay of its user-mode code.
#pragma once

#include "tests/recorder/encoder/sampler.h"
#include "tests/recorder/encoder/tracer.h"

typedef enum {
    TASK_READY,
    TASK_WAITING,   // for the wake-up `awaited`
    TASK_LINGERING, // its log has ended, and it ends with its process
    TASK_DYING,     // ready, only to exit
    TASK_GONE,
} TaskState;

typedef struct {
    Origin now;
    char name[16];
    uint32_t copy;
    TaskState state;
    uint64_t ready_time, awaited;

    Cursor cursor;
    Stack stack;
    Sampler sampler;
    Tracer *tracer; // its own or its CPU's; NULL without PT

    uint64_t instructions, executions;
    uint64_t lost, gaps; // the instructions that the trace lacks, and the stretches that they form
    bool in_gap;
    FILE *addresses; // or NULL
} Task;

Task *task_new(int32_t pid, int32_t tid, uint32_t copy, Cursor cursor);

// Goes from the kernel to the code at the cursor, and returns on entering the kernel again: by a system
// call, a fault, or an interrupt at `deadline`.
void task_run_user_code(Task *task, uint64_t deadline);
