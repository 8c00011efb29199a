#include "record/runtime/signals/deliver.h"

#include "record/runtime/signals/catch.h"
#include "record/runtime/signals/settings.h"
#include "record/runtime/signals/vector_state.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/program_memory.h"
#include "record/runtime/thread/switch.h"
#include "record/runtime/trace/writer.h"

enum {
    RED_ZONE_SIZE = 128,
    FLAGS_CLEARED_FOR_HANDLER = 0x10500, // resume, direction and trap
    FLAGS_RESTORED = 0x50dd5,
    PAGE_FAULT_TRAP = 14,
};

typedef struct {
    uint64_t return_address;
    KernelContext context;
    siginfo_t info;
} SignalFrame;

static stack_t own_signal_stack(Thread *thread)
{
    return (stack_t){.ss_sp = thread->signal_stack, .ss_size = sizeof thread->signal_stack};
}

// Lets the signal strike with the program's own registers loaded, which a core file then shows.
static _Noreturn void die(Thread *thread, const CaughtSignal *signal)
{
    int number = signal->info.si_signo;
    Message farewell = {.kind = MESSAGE_EXIT, .fatal = {.signal = number, .code = signal->info.si_code}};
    if (signal->info.si_code > 0)
        farewell.fatal.address = (uint64_t)signal->info.si_addr;
    recorder_send(thread, farewell, NULL, 0);
    trace_end(thread);

    _Alignas(VECTOR_STATE_ALIGNMENT) uint8_t vector_state[MAX_VECTOR_STATE_SIZE];
    KernelContext context = signal->context;
    registers_to_context(thread, &context);
    context.mask = ~SIGNAL_BIT(number);
    context.machine.fpregs = NULL;
    if (vector_state_save(&signal->vector_layout, (uint64_t)vector_state))
        context.machine.fpregs = (fpregset_t)vector_state;

    signals_block_all();
    KERNEL(SYS_rt_sigaction, number, &(SignalAction){0}, NULL, sizeof(SignalSet));
    KERNEL(SYS_rt_tgsigqueueinfo, KERNEL(SYS_getpid), KERNEL(SYS_gettid), number, &signal->info);
    return_to_context(&context);
}

// Returns the address of the frame, or 0 if there is no room for it.
static uint64_t push_frame(Thread *thread, const CaughtSignal *signal, const SignalAction *action,
                           SignalSet mask)
{
    const stack_t *stack = &thread->signals.stack;
    uint64_t top = thread->registers[RSP] - RED_ZONE_SIZE;
    bool is_on_stack = is_on_signal_stack(thread, thread->registers[RSP]);
    if (action->flags & SA_ONSTACK && stack->ss_size && !is_on_signal_stack(thread, top)) {
        top = (uint64_t)stack->ss_sp + stack->ss_size;
        is_on_stack = true;
    }

    uint64_t vector_state =
        (top - vector_state_size(&signal->vector_layout)) & -(uint64_t)VECTOR_STATE_ALIGNMENT;
    uint64_t address = ((vector_state - sizeof(SignalFrame)) & -(uint64_t)16) - 8;
    if (is_on_stack && address - (uint64_t)stack->ss_sp - 1 >= stack->ss_size)
        return 0;

    SignalFrame frame = {
        .return_address = action->restorer, .context = signal->context, .info = signal->info};
    registers_to_context(thread, &frame.context);
    frame.context.stack = *stack;
    frame.context.stack.ss_flags |= stack->ss_size ? 0 : SS_DISABLE;
    frame.context.mask = mask;
    frame.context.machine.gregs[REG_OLDMASK] = (greg_t)mask;
    frame.context.machine.fpregs = (fpregset_t)vector_state;
    bool is_written = vector_state_save(&signal->vector_layout, vector_state) &&
                      program_write(address, &frame, sizeof frame);
    return is_written ? address : 0;
}

static SignalAction take_action(Thread *thread, int number)
{
    lock_take(&runtime_lock);
    SignalAction *stored = &thread->signals.actions->of[number], action = *stored;
    // The kernel does this for the other signals.
    if (action.flags & SA_RESETHAND && FAULT_SIGNALS & SIGNAL_BIT(number))
        stored->handler = (uint64_t)SIG_DFL;
    lock_release(&runtime_lock);
    return action;
}

typedef struct {
    SignalSet now;   // to which the handler's own is added
    SignalSet after; // which its return brings back
} Masks;

// A forced signal kills a program that blocks or ignores it.
static void deliver(Thread *thread, CaughtSignal signal, Masks masks, bool is_forced)
{
    int number = signal.info.si_signo;
    SignalAction action = take_action(thread, number);
    if (action.handler == (uint64_t)SIG_IGN && !is_forced) {
        signals_set_mask(thread, masks.after);
        return;
    }
    if (action.handler <= (uint64_t)SIG_IGN || (is_forced && masks.now & SIGNAL_BIT(number)))
        die(thread, &signal);

    uint64_t frame = push_frame(thread, &signal, &action, masks.after);
    if (!frame) {
        signal.info = (siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL};
        if (number == SIGSEGV)
            die(thread, &signal);
        deliver(thread, signal, masks, true);
        return;
    }

    if (thread->signals.stack.ss_flags & STACK_DISARMS_ITSELF)
        thread->signals.stack = (stack_t){0};
    vector_state_reset(&signal.vector_layout);
    thread->pc = action.handler;
    thread->flags &= ~(uint64_t)FLAGS_CLEARED_FOR_HANDLER;
    thread->registers[RSP] = frame;
    thread->registers[RDI] = (uint64_t)number;
    thread->registers[RSI] = frame + offsetof(SignalFrame, info);
    thread->registers[RDX] = frame + offsetof(SignalFrame, context);
    thread->registers[RAX] = 0;
    signals_set_mask(thread, masks.now | action.mask | (action.flags & SA_NODEFER ? 0 : SIGNAL_BIT(number)));
}

void deliver_caught_signal(Thread *thread)
{
    SignalState *signals = &thread->signals;
    trace_stop(thread, LOG_INTERRUPT, thread->pc);
    if (signals->caught.info.si_signo == SIGSYS && signals->caught.info.si_code > 0) // from seccomp
        signals->caught.info.si_call_addr = (void *)thread->pc;

    SignalSet mask = (signals->caught.context.mask & ~FAULT_SIGNALS) | signals->blocked_faults;
    Masks masks = {.now = signals->has_wait_mask ? signals->wait_mask : mask, .after = mask};
    signals->has_wait_mask = false;
    deliver(thread, signals->caught, masks, false);
}

void deliver_caught_fault(Thread *thread)
{
    CaughtSignal *fault = &thread->signals.fault;
    SignalSet mask;
    trace_stop(thread, LOG_INTERRUPT, thread->pc);
    if (!signals_hold(thread, &mask))
        return;

    if (fault->info.si_addr == (void *)fault->context.machine.gregs[REG_RIP])
        fault->info.si_addr = (void *)thread->pc;
    deliver(thread, *fault, (Masks){mask, mask}, true);
}

void deliver_fault(Thread *thread, Fault fault)
{
    SignalSet mask;
    trace_stop(thread, LOG_INTERRUPT, thread->pc);
    if (!signals_hold(thread, &mask))
        return;

    // A real fault shows what the kernel puts in a frame.
    uint8_t byte;
    program_read(&byte, UINT64_MAX, 1);
    CaughtSignal signal = thread->signals.fault;
    signal.info = (siginfo_t){.si_signo = fault.number, .si_code = fault.code};
    signal.info.si_addr = (void *)fault.address;
    signal.context.machine.gregs[REG_TRAPNO] = fault.trap;
    signal.context.machine.gregs[REG_ERR] = fault.error_code;
    signal.context.machine.gregs[REG_CR2] = fault.trap == PAGE_FAULT_TRAP ? (greg_t)fault.address : 0;

    thread->pc += fault.skipped;
    deliver(thread, signal, (Masks){mask, mask}, true);
}

long return_from_signal(Thread *thread, void (*resume)(Thread *))
{
    KernelContext context;
    SignalSet held_mask;
    if (!program_read(&context, thread->registers[RSP], sizeof context)) {
        deliver_fault(thread, (Fault){.number = SIGSEGV, .code = SI_KERNEL});
        run_on_own_stack(thread, resume);
    }
    if (!signals_hold(thread, &held_mask))
        return SYSCALL_RESTART;

    uint64_t kept_flags = thread->flags & ~(uint64_t)FLAGS_RESTORED;
    registers_from_context(thread, &context);
    thread->flags = kept_flags | (thread->flags & FLAGS_RESTORED);
    signal_stack_set(thread, context.stack);

    // The kernel checks and loads the vector state, and sets the mask.
    signals_block_all();
    thread->signals.is_holding = false;
    thread->signals.blocked_faults = context.mask & FAULT_SIGNALS;
    context.mask &= ~FAULT_SIGNALS;
    context.stack = own_signal_stack(thread);
    context_set_call(&context, thread, resume);
    return_to_context(&context);
}
