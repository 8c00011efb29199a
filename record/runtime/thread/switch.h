// The routines of switch.S, which says what each does. Those declared as arrays are labels, not for C to
// call.
#pragma once

#include "record/runtime/thread/signal_state.h"

#include <stddef.h>

struct Thread;

#pragma GCC visibility push(hidden)

_Noreturn void enter_cache(void);
_Noreturn void enter_natively(void);
extern const uint8_t leave_cache[], tick_from_cache[];
extern const uint8_t return_miss[], jump_miss[], jump_miss_in_chain[], call_miss[], call_miss_in_chain[];

_Noreturn void run_on_own_stack(struct Thread *thread, void (*function)(struct Thread *));

long interruptible_syscall(long number, const uint64_t arguments[6]);
extern const uint8_t interruptible_syscall_end[], interruptible_syscall_restart[];
long syscall_32(const uint64_t *registers);
long clone_syscall(long number, const uint64_t arguments[5], struct Thread *child,
                   void (*start)(struct Thread *));
_Noreturn void unmap_and_exit(void *memory, size_t size, int status);
_Noreturn void return_to_context(const KernelContext *context);
extern const uint8_t return_from_handler[];

size_t copy_until_fault(void *to, const void *from, size_t size);
extern const uint8_t copy_may_fault[], copy_has_faulted[];

// The bounds of the runtime's own code, from the linker.
extern const uint8_t runtime_start[] __asm__("__ehdr_start"), runtime_end[] __asm__("_etext");

#pragma GCC visibility pop
