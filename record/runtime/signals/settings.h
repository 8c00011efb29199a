// The program's signal actions, mask and alternate stack, which differ from those that the kernel has.
#pragma once

#include "record/runtime/thread/thread.h"

// Takes over what a new program inherited.
void signals_start(Thread *thread);
// Gives the kernel the program's own settings for FAULT_SIGNALS, as an exec must pass those on, and undoes
// it.
void signals_prepare_exec(Thread *thread);
void signals_cancel_exec(Thread *thread);
// After a clone with CLONE_CLEAR_SIGHAND, in the child.
void signals_clear_handlers(Thread *thread);
// Gives the kernel all of the program's settings, for good.
void signals_hand_back(Thread *thread, SignalSet mask);

// Keeps signals from being caught until the mask is next set, and gives the program's mask. Returns false,
// having done nothing, if one has been caught already.
bool signals_hold(Thread *thread, SignalSet *mask);
// Also blocks FAULT_SIGNALS, for a while in which the thread has no Thread. Signals must be held.
void signals_block_all(void);
void signals_set_mask(Thread *thread, SignalSet mask);

// For the flags of stack_t, given the program's stack pointer.
bool is_on_signal_stack(const Thread *thread, uint64_t sp);
stack_t signal_stack_as_seen(const Thread *thread);
long signal_stack_set(Thread *thread, stack_t stack);

// The system calls.
long signals_sigaction(Thread *thread, const uint64_t *arguments);
long signals_sigprocmask(Thread *thread, const uint64_t *arguments);
long signals_sigaltstack(Thread *thread, const uint64_t *arguments);
// Makes a call that waits with the mask at that address, if it is not 0.
long signals_wait_with_mask(Thread *thread, long number, const uint64_t *arguments, uint64_t mask_address);

enum {
    STACK_DISARMS_ITSELF = INT32_MIN
}; // SS_AUTODISARM
