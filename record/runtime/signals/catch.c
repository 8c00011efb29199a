#include "record/runtime/signals/catch.h"

#include "record/runtime/signals/vector_state.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/switch.h"

#include <string.h>

enum {
    SA_HAS_RESTORER = 0x04000000,
    ALIGNMENT_CHECK_FLAG = 1 << 18,
    TRAP_OF_PERF_EVENT = 6,
};

static const uint8_t CONTEXT_INDEX[REGISTER_COUNT] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

void registers_from_context(Thread *thread, const KernelContext *context)
{
    for (Register name = RAX; name < REGISTER_COUNT; name++)
        thread->registers[name] = (uint64_t)context->machine.gregs[CONTEXT_INDEX[name]];
    thread->flags = (uint64_t)context->machine.gregs[REG_EFL];
    thread->pc = (uint64_t)context->machine.gregs[REG_RIP];
}

void registers_to_context(const Thread *thread, KernelContext *context)
{
    for (Register name = RAX; name < REGISTER_COUNT; name++)
        context->machine.gregs[CONTEXT_INDEX[name]] = (greg_t)thread->registers[name];
    context->machine.gregs[REG_EFL] = (greg_t)thread->flags;
    context->machine.gregs[REG_RIP] = (greg_t)thread->pc;
}

void context_set_call(KernelContext *context, Thread *thread, void (*function)(Thread *))
{
    greg_t *registers = context->machine.gregs;
    registers[REG_RIP] = (greg_t)run_on_own_stack;
    registers[REG_RDI] = (greg_t)thread;
    registers[REG_RSI] = (greg_t)function;
    registers[REG_RSP] = (greg_t)thread->stack;
    registers[REG_EFL] = 0;
}

static void keep(CaughtSignal *caught, const siginfo_t *info, const KernelContext *context)
{
    caught->info = *info;
    caught->context = *context;
    memcpy(&caught->vector_layout, (const uint8_t *)context->machine.fpregs + VECTOR_LAYOUT_OFFSET,
           sizeof caught->vector_layout);
}

static bool is_in_runtime(const uint8_t *address)
{
    return address >= runtime_start && address < runtime_end;
}

// Whether the instruction at `address` caused the signal.
static bool is_fault(const siginfo_t *info, const uint8_t *address)
{
    if (!(FAULT_SIGNALS & SIGNAL_BIT(info->si_signo)) || info->si_code <= 0)
        return false;
    if ((info->si_signo == SIGTRAP && info->si_code == TRAP_OF_PERF_EVENT) ||
        (info->si_signo == SIGBUS && info->si_code == BUS_MCEERR_AO))
        return false;

    // Crash handlers send themselves the signal again, with its code. That one comes after a system call.
    return !(is_in_runtime(address) && address[-2] == 0x0f && address[-1] == 0x05);
}

static void catch_fault(Thread *thread, const siginfo_t *info, KernelContext *context)
{
    greg_t *registers = context->machine.gregs;
    const uint8_t *address = (const uint8_t *)registers[REG_RIP];

    // The log is unaligned, and HotSpot tries out this flag to tell a 386 from a 486.
    if (info->si_signo == SIGBUS && info->si_code == BUS_ADRALN &&
        registers[REG_EFL] & ALIGNMENT_CHECK_FLAG) {
        registers[REG_EFL] &= ~(greg_t)ALIGNMENT_CHECK_FLAG;
        return;
    }

    keep(&thread->signals.fault, info, context);
    if (address == copy_may_fault) {
        registers[REG_RIP] = (greg_t)copy_has_faulted;
    } else if (is_in_runtime(address)) {
        // A fault of the runtime's own, or a signal frame that the kernel refused.
        KERNEL(SYS_rt_sigaction, info->si_signo, &(SignalAction){0}, 0, sizeof(SignalSet));
        KERNEL(SYS_tkill, KERNEL(SYS_gettid), info->si_signo);
    } else {
        registers_from_context(thread, context);
        context_set_call(context, thread, dispatch_fault);
    }
}

// Hands a signal back to the kernel, and blocks it until the mask is next set.
static void put_back(const siginfo_t *info, KernelContext *context)
{
    long pid = KERNEL(SYS_getpid);
    if (info->si_code == SI_TKILL || info->si_code > 0)
        KERNEL(SYS_rt_tgsigqueueinfo, pid, KERNEL(SYS_gettid), info->si_signo, info);
    else if (KERNEL(SYS_rt_sigqueueinfo, pid, info->si_signo, info) != 0)
        KERNEL(SYS_kill, pid, info->si_signo);
    context->mask |= SIGNAL_BIT(info->si_signo);
}

static void catch_signal(int number, siginfo_t *info, KernelContext *context)
{
    Thread *thread = thread_current();
    SignalState *signals = &thread->signals;
    const uint8_t *address = (const uint8_t *)context->machine.gregs[REG_RIP];
    if (is_fault(info, address)) {
        catch_fault(thread, info, context);
        return;
    }

    bool ends_wait = signals->has_wait_mask && address == interruptible_syscall_end &&
                     context->machine.gregs[REG_RAX] == -EINTR;
    SignalSet blocked = ends_wait ? signals->wait_mask : signals->blocked_faults;
    if (FAULT_SIGNALS & SIGNAL_BIT(number) &&
        (thread->has_signal || signals->is_holding || blocked & SIGNAL_BIT(number))) {
        put_back(info, context);
        return;
    }

    keep(&signals->caught, info, context);
    context->mask = ~FAULT_SIGNALS;
    thread->has_signal = true;
    thread->log_limit = NULL;
    if (address >= (const uint8_t *)interruptible_syscall && address < interruptible_syscall_end)
        context->machine.gregs[REG_RIP] = (greg_t)interruptible_syscall_restart;
}

SignalAction catching_action(uint64_t flags)
{
    return (SignalAction){
        .handler = (uint64_t)catch_signal,
        .flags = SA_SIGINFO | SA_ONSTACK | SA_HAS_RESTORER |
                 (flags & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT | SA_RESETHAND)),
        .restorer = (uint64_t)return_from_handler,
        .mask = ~(SignalSet)0,
    };
}
