// Makes the program's system calls. Most go to the kernel as they are.
#pragma once

#include "record/runtime/thread/thread.h"

// Whether the runtime can go on after the call that the thread's registers describe.
bool syscall_can_be_followed(const Thread *thread);

// Carries out the instruction of that size at the thread's pc. The pc stays if a signal must be delivered
// first. A new thread, and one that returns from a signal handler, goes on in `resume`.
void syscall_run(Thread *thread, size_t size, void (*resume)(Thread *));
void syscall_run_32(Thread *thread, size_t size);
