#include "record/runtime/signals/settings.h"

#include "record/runtime/signals/catch.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/program_memory.h"
#include "record/runtime/thread/switch.h"

#define UNBLOCKABLE_SIGNALS (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
// The flags that the kernel keeps. Programs find out what it supports by reading them back.
#define KNOWN_ACTION_FLAGS UINT64_C(0xdc000807)

enum {
    MIN_SIGNAL_STACK_SIZE = 2048
};

static bool is_fault_signal(int number)
{
    return FAULT_SIGNALS & SIGNAL_BIT(number);
}

static bool is_ignored(const SignalAction *action)
{
    return action->handler == (uint64_t)SIG_IGN;
}

static long set_kernel_action(int number, const SignalAction *action, SignalAction *old)
{
    return KERNEL(SYS_rt_sigaction, number, action, old, sizeof(SignalSet));
}

static SignalAction kernel_action_for(int number, const SignalAction *action)
{
    bool has_handler = action->handler > (uint64_t)SIG_IGN;
    if (is_fault_signal(number))
        return catching_action(has_handler ? action->flags & SA_RESTART : SA_RESTART);
    return has_handler ? catching_action(action->flags) : *action;
}

static void catch_faults(const Thread *thread)
{
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        if (is_fault_signal(number)) {
            SignalAction action = kernel_action_for(number, &thread->signals.actions->of[number]);
            set_kernel_action(number, &action, NULL);
        }
    }
}

void signals_start(Thread *thread)
{
    thread->signals.actions = &thread->signals.own_actions;
    for (int number = 1; number <= SIGNAL_COUNT; number++)
        if (is_fault_signal(number))
            set_kernel_action(number, NULL, &thread->signals.actions->of[number]);
    catch_faults(thread);

    SignalSet mask = 0;
    KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask);
    signals_set_mask(thread, mask);
}

void signals_prepare_exec(Thread *thread)
{
    for (int number = 1; number <= SIGNAL_COUNT; number++)
        if (is_fault_signal(number) && is_ignored(&thread->signals.actions->of[number]))
            set_kernel_action(number, &thread->signals.actions->of[number], NULL);
    KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, &thread->signals.blocked_faults, NULL, sizeof(SignalSet));
}

void signals_cancel_exec(Thread *thread)
{
    catch_faults(thread);
    KERNEL(SYS_rt_sigprocmask, SIG_UNBLOCK, &thread->signals.blocked_faults, NULL, sizeof(SignalSet));
}

void signals_clear_handlers(Thread *thread)
{
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        SignalAction *action = &thread->signals.actions->of[number];
        *action = (SignalAction){.handler = is_ignored(action) ? action->handler : (uint64_t)SIG_DFL};
    }
    catch_faults(thread);
}

// The program's action, given the kernel's.
static SignalAction action_as_seen(const Thread *thread, int number, const SignalAction *in_kernel)
{
    if (in_kernel->restorer != (uint64_t)return_from_handler)
        return *in_kernel;

    SignalAction action = thread->signals.actions->of[number];
    if (in_kernel->handler == (uint64_t)SIG_DFL) // by SA_RESETHAND
        action.handler = in_kernel->handler;
    return action;
}

void signals_hand_back(Thread *thread, SignalSet mask)
{
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        SignalAction action = {0};
        set_kernel_action(number, NULL, &action);
        if (action.restorer == (uint64_t)return_from_handler) {
            action = action_as_seen(thread, number, &action);
            set_kernel_action(number, &action, NULL);
        }
    }

    stack_t stack = thread->signals.stack;
    stack.ss_flags |= stack.ss_size ? 0 : SS_DISABLE;
    KERNEL(SYS_sigaltstack, &stack);
    KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

static long change_kernel_mask(uint64_t how, const SignalSet *set, SignalSet *old)
{
    return interruptible_syscall(SYS_rt_sigprocmask,
                                 (uint64_t[6]){how, (uint64_t)set, (uint64_t)old, sizeof(SignalSet)});
}

bool signals_hold(Thread *thread, SignalSet *mask)
{
    SignalSet old = 0;
    thread->signals.is_holding = true;
    thread->signals.is_holding = change_kernel_mask(SIG_SETMASK, &(SignalSet){~FAULT_SIGNALS}, &old) == 0;
    *mask = (old & ~FAULT_SIGNALS) | thread->signals.blocked_faults;
    return thread->signals.is_holding;
}

void signals_block_all(void)
{
    KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &(SignalSet){~(SignalSet)0}, NULL, sizeof(SignalSet));
}

void signals_set_mask(Thread *thread, SignalSet mask)
{
    // No signal may be caught before the mask is set, or it would take the held mask for the program's.
    bool may_be_sent_fault = thread->has_signal || thread->signals.is_holding;
    if (may_be_sent_fault)
        signals_block_all();

    thread->signals.blocked_faults = mask & FAULT_SIGNALS;
    thread->signals.is_holding = false;
    thread->has_signal = false;
    KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &(SignalSet){mask & ~FAULT_SIGNALS}, NULL, sizeof mask);
}

long signals_sigprocmask(Thread *thread, const uint64_t *arguments)
{
    uint64_t set_address = arguments[1], old_address = arguments[2];
    int how = (int)arguments[0];
    SignalSet set = 0, old = 0, old_faults = thread->signals.blocked_faults;
    if (arguments[3] != sizeof set)
        return -EINVAL;
    if (set_address && !program_read(&set, set_address, sizeof set))
        return -EFAULT;

    if (how == SIG_UNBLOCK)
        thread->signals.blocked_faults &= ~set;
    else if (set_address)
        thread->signals.blocked_faults = (set & FAULT_SIGNALS) | (how == SIG_BLOCK ? old_faults : 0);
    if (how != SIG_UNBLOCK)
        set &= ~FAULT_SIGNALS;

    long result = change_kernel_mask((uint64_t)how, set_address ? &set : NULL, &old);
    if (result != 0) {
        thread->signals.blocked_faults = old_faults;
        return result;
    }

    old = (old & ~FAULT_SIGNALS) | old_faults;
    return !old_address || program_write(old_address, &old, sizeof old) ? 0 : -EFAULT;
}

long signals_wait_with_mask(Thread *thread, long number, const uint64_t *arguments, uint64_t mask_address)
{
    SignalState *signals = &thread->signals;
    signals->has_wait_mask =
        mask_address && program_read(&signals->wait_mask, mask_address, sizeof(SignalSet));
    long result = interruptible_syscall(number, arguments);

    // The handler of a signal that ends the wait runs with the wait's mask.
    signals->has_wait_mask &= result == -EINTR && thread->has_signal;
    return result;
}

long signals_sigaction(Thread *thread, const uint64_t *arguments)
{
    uint64_t new_address = arguments[1], old_address = arguments[2];
    int number = (int)arguments[0];
    SignalAction action = {0}, old = {0};
    if (arguments[3] != sizeof(SignalSet) || number < 1 || number > SIGNAL_COUNT)
        return -EINVAL;
    if (new_address && !program_read(&action, new_address, sizeof action))
        return -EFAULT;
    action.flags &= KNOWN_ACTION_FLAGS;
    action.mask &= ~UNBLOCKABLE_SIGNALS;

    lock_take(&runtime_lock);
    SignalAction in_kernel = kernel_action_for(number, &action);
    long result = set_kernel_action(number, new_address ? &in_kernel : NULL, &old);
    old = action_as_seen(thread, number, &old);
    // Otherwise the last handler stays, for a signal that some thread has caught already.
    if (result == 0 && new_address && in_kernel.restorer == (uint64_t)return_from_handler)
        thread->signals.actions->of[number] = action;
    lock_release(&runtime_lock);

    if (result == 0 && old_address && !program_write(old_address, &old, sizeof old))
        return -EFAULT;
    return result;
}

bool is_on_signal_stack(const Thread *thread, uint64_t sp)
{
    const stack_t *stack = &thread->signals.stack;
    return !(stack->ss_flags & STACK_DISARMS_ITSELF) && sp - (uint64_t)stack->ss_sp - 1 < stack->ss_size;
}

stack_t signal_stack_as_seen(const Thread *thread)
{
    stack_t stack = thread->signals.stack;
    if (stack.ss_size == 0)
        stack.ss_flags |= SS_DISABLE;
    else if (is_on_signal_stack(thread, thread->registers[RSP]))
        stack.ss_flags |= SS_ONSTACK;
    return stack;
}

long signal_stack_set(Thread *thread, stack_t stack)
{
    int mode = stack.ss_flags & ~STACK_DISARMS_ITSELF;
    if (is_on_signal_stack(thread, thread->registers[RSP]))
        return -EPERM;
    if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK)
        return -EINVAL;
    if (mode != SS_DISABLE && stack.ss_size < MIN_SIGNAL_STACK_SIZE)
        return -ENOMEM;

    stack.ss_flags &= STACK_DISARMS_ITSELF;
    thread->signals.stack = mode == SS_DISABLE ? (stack_t){.ss_flags = stack.ss_flags} : stack;
    return 0;
}

long signals_sigaltstack(Thread *thread, const uint64_t *arguments)
{
    uint64_t new_address = arguments[0], old_address = arguments[1];
    stack_t stack, old = signal_stack_as_seen(thread);
    if (new_address && !program_read(&stack, new_address, sizeof stack))
        return -EFAULT;

    long result = new_address ? signal_stack_set(thread, stack) : 0;
    if (result == 0 && old_address && !program_write(old_address, &old, sizeof old))
        return -EFAULT;
    return result;
}
