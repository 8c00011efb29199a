// The dispatcher: where a thread is whenever it is not in the cache. It does what translated code left it to
// do, delivers signals, and sends the thread on to the translation of its next instruction.
#pragma once

#include "record/runtime/thread/thread.h"

// Runs the program from the thread's pc.
_Noreturn void dispatch_resume(Thread *thread);

// Called by switch.S.
__attribute__((used)) _Noreturn void dispatch_exit(Thread *thread);
__attribute__((used, no_caller_saved_registers, target("general-regs-only"))) void dispatch_tick(void);
