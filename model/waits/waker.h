// Guesses which thread ended a wait. A trace has no futex addresses or file descriptors, so the answer is
// only likely: it is the last thread that did, during the wait, something that can end such a wait.
#pragma once

#include "model/waits/thread_stack.h"
#include "model/waits/wait.h"

typedef struct {
    uint32_t thread;   // NO_INDEX if there is no candidate
    ThreadStack stack; // as it woke the waiter
    bool in_kernel;    // the traced kernel's wake-up function shows it, rather than a system call
    bool in_interrupt; // that function ran in an interrupt, which only happened to come in this thread
    bool by_signal;    // a signal handler ran as the wait ended. This is known even without a candidate.
} Waker;

// `waiter` is the stack in which the thread waited. The threads that ran meanwhile should have their stack
// index.
Waker waker_find(Session *session, const Wait *wait, const ThreadStack *waiter, Hiding *hiding,
                 const Progress *progress);

// A lock passes from one waiter to the next, so the waker may have held it only for a moment. If the waker
// had itself been waiting, this follows the wakers back to the first that had not.
Waker waker_find_first(Session *session, const Wait *wait, const Waker *waker, Hiding *hiding,
                       const Progress *progress);

// Whether the stack is in a system call that only time ends.
bool waker_is_timer(const ThreadStack *waiter);
