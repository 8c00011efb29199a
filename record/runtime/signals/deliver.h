// Does for the program what the kernel would: enters its signal handlers, returns from them, or kills it.
// The thread's registers must be the program's own. Afterwards they are those of the handler.
#pragma once

#include "record/runtime/thread/thread.h"

// For a thread with `has_signal`.
void deliver_caught_signal(Thread *thread);

// A fault that the runtime finds by itself.
typedef struct {
    int number, code;
    uint64_t address;
    int trap, error_code; // the processor's
    uint8_t skipped;      // the size of the instruction, if the fault is reported after it
} Fault;

// These two do nothing if a signal has been caught, which comes first. The instruction then faults again.
void deliver_fault(Thread *thread, Fault fault);
// For the thread's `fault`, which happened in the cache.
void deliver_caught_fault(Thread *thread);

// The rt_sigreturn call. Goes on in `resume`, unless the call must be restarted.
long return_from_signal(Thread *thread, void (*resume)(Thread *));
