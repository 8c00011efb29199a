// The system calls that start and end threads and processes.
#pragma once

#include "record/runtime/thread/thread.h"

// fork, vfork, clone and clone3. The thread's registers must be as after the call, but for its result. A
// child that shares the memory goes on in `resume`; any other returns from here.
long clone_thread(Thread *thread, long number, const uint64_t *arguments, void (*resume)(Thread *));

// exit and exit_group. Returns only if the call must be restarted.
long end_thread(Thread *thread, long number, int status);
