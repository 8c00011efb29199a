// The runtime's one signal handler, which stands in for all of the program's.
//
// It never runs the program's code. For a fault it sends the thread to dispatch_fault(). Any other signal it
// notes in the Thread, and blocks the rest; the thread sees that at its next poll or system call.
#pragma once

#include "record/runtime/thread/thread.h"

// The action to give the kernel when the program asks for one with these flags.
SignalAction catching_action(uint64_t flags);

// Provided by the dispatcher. The thread's registers are those of the fault, in the cache.
_Noreturn void dispatch_fault(Thread *thread);

void registers_from_context(Thread *thread, const KernelContext *context);
void registers_to_context(const Thread *thread, KernelContext *context);

// A context in which the thread calls `function` on its own stack. The mask and vector state are left as
// given.
void context_set_call(KernelContext *context, Thread *thread, void (*function)(Thread *));
