// Tells tasks apart by their stack pointers, which the software engine records wherever code loads one. A
// load resumes the task that last left its stack just below the new stack pointer, on any thread of the
// process.
#pragma once

#include "model/calls/stint.h"

typedef struct StackLoads StackLoads;

// NULL if the recording has no loads of this process.
StackLoads *stack_loads_new(const Session *session, int32_t pid);
void stack_loads_free(StackLoads *loads);

// These take the thread's last load up to `time`, and give NO_PARKING unless that came after `since`.

// The parking that the load began.
ParkingId stack_loads_parking(const StackLoads *loads, uint32_t thread, uint64_t since, uint64_t time);
// The parking that the load ended.
ParkingId stack_loads_resumed(const StackLoads *loads, uint32_t thread, uint64_t since, uint64_t time);

// Whether that load went to another task's stack, as opposed to up the one that has run since `since`.
bool stack_loads_resume_other(const StackLoads *loads, uint32_t thread, uint64_t since, uint64_t time);
