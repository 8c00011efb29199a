#include "record/runtime/thread/thread.h"

#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/switch.h"

#include <asm/prctl.h>

_Static_assert(offsetof(Thread, registers) == THREAD_REGISTERS && offsetof(Thread, flags) == THREAD_FLAGS &&
                   offsetof(Thread, log) == THREAD_LOG &&
                   offsetof(Thread, displaced_r11) == THREAD_DISPLACED_R11 &&
                   offsetof(Thread, resume) == THREAD_RESUME && offsetof(Thread, stack) == THREAD_STACK &&
                   offsetof(Thread, self) == THREAD_SELF && offsetof(Thread, exit) == THREAD_EXIT &&
                   offsetof(Thread, has_signal) == THREAD_HAS_SIGNAL,
               "layout.h is out of date");

Lock runtime_lock;
Thread *all_threads;

Thread *thread_new(void)
{
    Thread *thread = kernel_allocate(sizeof *thread);
    if (!thread)
        return NULL;
    thread->self = thread;
    thread->stack = thread->stack_memory + sizeof thread->stack_memory;

    lock_take(&runtime_lock);
    thread->next = all_threads;
    if (all_threads)
        all_threads->previous = thread;
    all_threads = thread;
    lock_release(&runtime_lock);
    return thread;
}

static void unlist(Thread *thread)
{
    lock_take(&runtime_lock);
    if (thread->next)
        thread->next->previous = thread->previous;
    if (thread->previous)
        thread->previous->next = thread->next;
    else
        all_threads = thread->next;
    lock_release(&runtime_lock);
}

void thread_free(Thread *thread)
{
    unlist(thread);
    kernel_free(thread->exec_arguments, thread->exec_arguments_size);
    kernel_free(thread, sizeof *thread);
}

void thread_adopt(Thread *thread)
{
    stack_t stack = {.ss_sp = thread->signal_stack, .ss_size = sizeof thread->signal_stack};
    if (KERNEL(SYS_arch_prctl, ARCH_SET_GS, thread) != 0 || KERNEL(SYS_sigaltstack, &stack) != 0)
        fail("cannot set up a thread for recording");
}

void thread_exit(Thread *thread, int status)
{
    // Other threads may go on using the signal actions of their process's first.
    if (thread->is_vfork_child || thread->signals.actions == &thread->signals.own_actions)
        KERNEL(SYS_exit, status);

    unlist(thread);
    unmap_and_exit(thread, sizeof *thread, status);
}

void thread_free_others(Thread *survivor)
{
    for (Thread *thread = all_threads, *next; thread; thread = next) {
        next = thread->next;
        if (thread != survivor)
            kernel_free(thread, sizeof *thread);
    }

    survivor->next = survivor->previous = NULL;
    all_threads = survivor;
}

void thread_alert_all(void)
{
    for (Thread *thread = all_threads; thread; thread = thread->next)
        thread->log_limit = NULL;
}
