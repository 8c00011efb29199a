#include "record/runtime/dispatch.h"

#include "record/runtime/cache/code_map.h"
#include "record/runtime/cache/skew.h"
#include "record/runtime/signals/catch.h"
#include "record/runtime/signals/deliver.h"
#include "record/runtime/signals/settings.h"
#include "record/runtime/syscalls/proc_self.h"
#include "record/runtime/syscalls/syscalls.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/program_memory.h"
#include "record/runtime/thread/switch.h"
#include "record/runtime/trace/rewind.h"
#include "record/runtime/trace/writer.h"
#include "record/runtime/translate/translate.h"

enum {
    TRAP_FLAG = 0x100,
    BREAKPOINT_TRAP = 3,
    PROTECTION_TRAP = 13,
    PAGE_FAULT_TRAP = 14,
    USER_FETCH_ERROR = 0x14,
    PAGE_PRESENT_ERROR = 1,
};

static const Arrival FROM_RUNTIME = {.entry = ENTRY_PLAIN};
static const Fault PROTECTION_FAULT = {.number = SIGSEGV, .code = SI_KERNEL, .trap = PROTECTION_TRAP};

// Set once a thread has done what cannot be translated. The others follow, as signals now bypass the runtime.
static _Atomic bool is_process_untranslated;

// Lets the thread run its own code from now on. Returns only if a signal must be delivered first.
static void leave_for_good(Thread *thread)
{
    SignalSet mask;
    if (!signals_hold(thread, &mask))
        return;

    trace_pause(thread);
    lock_take(&runtime_lock);
    if (!atomic_exchange(&is_process_untranslated, true))
        recorder_send_text(thread, (Message){.kind = MESSAGE_UNTRACED, .untraced = UNTRACED_INSTRUCTION},
                           proc_self_program());
    thread_alert_all();
    lock_release(&runtime_lock);

    trace_end(thread);
    thread->cache = NULL;
    signals_hand_back(thread, mask);
    thread->resume = (const void *)thread->pc;
    enter_natively();
}

static bool is_canonical(uint64_t address)
{
    enum {
        ADDRESS_BITS = 47
    };
    return address >> ADDRESS_BITS == 0 || (int64_t)address >> ADDRESS_BITS == -1;
}

static Fault fetch_fault(uint64_t address)
{
    if (!is_canonical(address))
        return PROTECTION_FAULT;

    Fault fault = {SIGSEGV, SEGV_MAPERR, address, PAGE_FAULT_TRAP, USER_FETCH_ERROR, 0};
    uint8_t is_resident;
    if (KERNEL(SYS_mincore, page_floor(address), PAGE_BYTES, &is_resident) != 0)
        return fault;

    // Memory that is executable but cannot be read lies past the end of its file.
    lock_take(&runtime_lock);
    bool is_executable = code_map_overlaps(address, address + 1);
    lock_release(&runtime_lock);
    fault.number = is_executable ? SIGBUS : SIGSEGV;
    fault.code = is_executable ? BUS_ADRERR : SEGV_ACCERR;
    fault.error_code |= is_executable ? 0 : PAGE_PRESENT_ERROR;
    return fault;
}

static _Noreturn void run(Thread *thread, Arrival arrival)
{
    for (;; arrival = FROM_RUNTIME) {
        if (thread->has_signal) {
            deliver_caught_signal(thread);
            continue;
        }
        if (is_process_untranslated || thread->flags & TRAP_FLAG) {
            leave_for_good(thread);
            continue;
        }

        uint64_t bad_address;
        const Unit *unit = translate_arrival(thread, arrival, &bad_address);
        trace_resume(thread);
        if (!unit) {
            deliver_fault(thread, fetch_fault(bad_address));
            continue;
        }

        // A signal that is caught after this look clears the log's limit, which the next poll sees.
        thread->resume = unit->code + unit->body_offset;
        if (!thread->has_signal)
            enter_cache();
    }
}

void dispatch_resume(Thread *thread)
{
    run(thread, FROM_RUNTIME);
}

static void meet_trigger(Thread *thread)
{
    trace_pause(thread);
    if (thread->trace.shared && recorder_is_recording()) {
        shared->triggered_tid = thread->trace.shared->tid;
        shared->state = RECORDING_ENDED;
        recorder_ring_doorbell();
    }

    lock_take(&runtime_lock);
    code_map_forget_triggers();
    lock_release(&runtime_lock);
}

// A transaction could not log without conflicts. Programs must allow for one that always aborts.
static void abort_transaction(Thread *thread, const Exit *exit)
{
    int32_t distance = 0;
    program_read(&distance, thread->pc + exit->size - sizeof distance, sizeof distance);
    uint64_t handler = thread->pc + exit->size + (uint64_t)distance;
    trace_aborted_transaction(thread, exit->size, handler);
    thread->pc = handler;
    thread->registers[RAX] = 0;
}

// Some runtimes, .NET's among them, load a context with iretq. Within one code segment that is only a jump.
static bool try_interrupt_return(Thread *thread)
{
    enum {
        IRETQ = 0xcf48,
        USER_CODE_SEGMENT = 0x33
    };
    uint16_t instruction;
    struct {
        uint64_t pc, code_segment, flags, sp;
    } frame;
    if (!program_read(&instruction, thread->pc, sizeof instruction) || instruction != IRETQ ||
        !program_read(&frame, thread->registers[RSP], sizeof frame) ||
        (uint16_t)frame.code_segment != USER_CODE_SEGMENT)
        return false;

    trace_indirect_branch(thread, frame.pc);
    thread->pc = frame.pc;
    thread->flags = frame.flags;
    thread->registers[RSP] = frame.sp;
    return true;
}

// Two busy targets in one chain would take turns at its head for ever, so promotions get rarer.
static void allow_mismatches(Thread *thread)
{
    enum {
        FIRST_ALLOWANCE = 32,
        PROMOTIONS_PER_STEP = 32
    };
    if (thread->mismatches_left < 0)
        thread->mismatches_left = (int32_t)(FIRST_ALLOWANCE + thread->promotions++ / PROMOTIONS_PER_STEP);
}

void dispatch_exit(Thread *thread)
{
    Exit *exit = cache_exit(thread->cache, thread->exit);
    unskew_exit(thread, exit);
    if (!is_canonical(thread->pc)) {
        rewind_indirect_branch(thread);
        deliver_fault(thread, PROTECTION_FAULT);
        dispatch_resume(thread);
    }

    switch ((ExitKind)exit->kind) {
    case EXIT_BRANCH:
        run(thread, (Arrival){.entry = exit->entry, .exit = exit});
    case EXIT_LOOKUP_MISS:
        allow_mismatches(thread);
        run(thread, (Arrival){.entry = exit->entry});
    case EXIT_POLL:
    case EXIT_POLL_AFTER_STACK_LOAD:
    case EXIT_POLL_IN_RETURN:
        if (!thread->has_signal)
            trace_pause(thread);
        break;
    case EXIT_STALE:
        translate_discard(thread, exit->field);
        break;
    case EXIT_SYSCALL:
        if (syscall_can_be_followed(thread))
            syscall_run(thread, exit->size, dispatch_resume);
        else
            leave_for_good(thread);
        break;
    case EXIT_SYSCALL_32:
        syscall_run_32(thread, exit->size);
        break;
    case EXIT_BREAKPOINT:
        deliver_fault(thread, (Fault){.number = SIGTRAP,
                                      .code = SI_KERNEL,
                                      .trap = BREAKPOINT_TRAP,
                                      .skipped = (uint8_t)exit->size});
        break;
    case EXIT_TRANSACTION:
        abort_transaction(thread, exit);
        break;
    case EXIT_UNSUPPORTED:
        if (!try_interrupt_return(thread))
            leave_for_good(thread);
        break;
    case EXIT_TRIGGER:
        meet_trigger(thread);
        break;
    }
    dispatch_resume(thread);
}

void dispatch_fault(Thread *thread)
{
    const uint8_t *code = (const uint8_t *)thread->pc;
    if (unskew_fault(thread, code))
        deliver_caught_fault(thread);
    else
        translate_discard(thread, code);
    dispatch_resume(thread);
}

void dispatch_tick(void)
{
    Thread *thread = thread_current();
    Cache *cache = thread->cache;
    const Exit *poll = cache_exit(cache, thread->exit);

    if (poll->kind == EXIT_POLL_AFTER_STACK_LOAD)
        trace_stack_load(thread, thread->replaced_rsp, thread->registers[RSP]);

    // The tick sets the log's limit anew, so whatever else may have cleared it is looked at afterwards.
    uint64_t pc = poll->kind == EXIT_POLL_IN_RETURN ? trace_last_target(thread) : poll->target;
    bool is_done = !thread->has_signal && trace_tick(thread, pc);
    is_done = is_done && !thread->has_signal && cache == current_cache && !is_process_untranslated;
    thread->resume = is_done ? poll->field + sizeof(int32_t) : leave_cache;
}
