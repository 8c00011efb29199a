#include "model/overview/crash.h"

#include "model/pt/span_find.h"
#include "model/pt/system_call_number.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_SPANS =
        256, // searched from a thread's end: the kernel's code if that is traced, and a signal handler
    SYSCALL_SIGRETURN = 15,
    SYSCALL_KILL = 62,
    SYSCALL_TKILL = 200,
    SYSCALL_EXIT_GROUP = 231,
    SYSCALL_TGKILL = 234,
};

// How a thread's user code ends.
typedef struct {
    bool ends_process; // by exit_group, which stops the other threads wherever they are
    bool is_suspect;   // `crash` is set
    bool is_certain;   // the recorder saw the fault
    bool is_interrupted, is_in_sigreturn;
    bool was_preempted;
    uint64_t time;
    Crash crash;
} ThreadEnd;

// Steps backwards through the runs of a thread's user code, and the events in it.
typedef struct {
    Session *session;
    const Progress *progress;
    const Span *span;
    size_t index;
    unsigned spans;
} RunReader;

static const Run *previous_user_run(RunReader *reader)
{
    while (reader->span && reader->spans < MAX_SPANS) {
        while (reader->index > 0) {
            const Run *run = &reader->span->runs[--reader->index];
            bool is_missing_kernel = run->place == NO_PLACE && run->cause == GAP_MISSING_CODE &&
                                     run->kind == RUN_GAP && reader->session->recording->pt.traces_kernel;
            bool is_kernel =
                address_is_kernel(place_address(run->place)) && !reader->session->recording->software;
            if (!is_missing_kernel && !is_kernel)
                return run;
        }

        g_autoptr(HeldSpan) later = reader->span;
        reader->span = span_previous(reader->session, later, reader->progress);
        reader->index = reader->span ? reader->span->run_count : 0;
        reader->spans++;
    }
    return NULL;
}

static const uint8_t *code_at(const Session *session, Place place, Revision revision, size_t *size)
{
    return binary_revised_code(image_binary(session->image, place_binary(place)), revision,
                               place_address(place), size);
}

char *crash_instruction(const Session *session, const Crash *crash)
{
    size_t size = 0;
    const uint8_t *code = code_at(session, crash->place, crash->revision, &size);
    g_autoptr(InstructionReader) reader = instruction_reader_new();
    Instruction instruction;
    if (!code || !instruction_read(reader, code, size, crash->mode, &instruction, 1))
        return g_strdup("");
    return instruction_text(code, instruction.length, crash->address, crash->mode);
}

static bool can_fault(const Session *session, const Crash *crash)
{
    static const char *const risky[] = {"ud",   "div", "idiv", "hlt", "int",
                                        "push", "pop", "call", "ret", "leave"};
    g_autofree char *text = crash_instruction(session, crash);
    for (size_t i = 0; i < G_N_ELEMENTS(risky); i++)
        if (g_str_has_prefix(text, risky[i]))
            return true;
    return *text == '\0' || (strchr(text, '[') && !g_str_has_prefix(text, "lea ") && !strstr(text, "nop"));
}

static bool is_unmapped(const Run *run)
{
    // An interrupt always has an address, so its NO_PLACE is a null pointer.
    bool is_missing = run->kind == RUN_GAP && run->cause == GAP_MISSING_CODE && run->place != NO_PLACE;
    return (run->kind == RUN_INTERRUPT || is_missing) && place_binary(run->place) == UNMAPPED_BINARY;
}

// The system call that ends the reader's latest run, or UNKNOWN_SYSTEM_CALL.
static unsigned system_call_of(const RunReader *reader, const Run *run)
{
    if (!run_makes_system_call(run))
        return UNKNOWN_SYSTEM_CALL;
    return system_call_number(reader->session, reader->span, run);
}

// Goes back from a handler's sigreturn to the interrupt or system call at which its signal came. That is the
// latest after which flow did not go on in the same place. NULL if the trace does not show it.
static const Run *find_signal(RunReader *reader, const Run *sigreturn)
{
    Place next = sigreturn->place;
    for (const Run *run; (run = previous_user_run(reader));) {
        if (run->kind == RUN_INTERRUPT && run->place != next)
            return run;
        if (run_makes_system_call(run) && run->place + run->size != next)
            return run;
        if (run->kind == RUN_GAP)
            return NULL;
        if (run->kind == RUN_CODE)
            next = run->place;
    }
    return NULL;
}

// Takes the reader's latest run for the point at which the thread was stopped.
static ThreadEnd read_stop(RunReader *reader, const Run *run)
{
    if (!run)
        return (ThreadEnd){0};

    const Run last = *run;
    ThreadEnd end = {
        .time = last.time,
        .was_preempted = schedule_execution(reader->session->schedule, reader->span->execution)->preempted,
    };
    while (run && run->kind != RUN_CODE)
        run = previous_user_run(reader);
    if (!run)
        return end;

    Place place = run_last_place(run);
    end.crash = (Crash){.place = place,
                        .address = run->address + (place - run->place),
                        .revision = run->revision,
                        .mode = run->mode,
                        .last = reader->span->position};
    end.crash.last.step = run->step + run->instructions - 1;
    end.crash.time = run->time;

    if (is_unmapped(&last) && run->target == last.place) {
        end.crash.kind = CRASH_WILD_BRANCH;
        end.crash.bad_address = last.address;
        end.crash.has_bad_address = true;
        end.is_suspect = true;
    } else if (last.kind == RUN_INTERRUPT && !is_unmapped(&last)) {
        end.crash.kind = CRASH_FAULT;
        if (place_binary(last.place) != place_binary(place))
            end.crash.revision = 0;
        end.crash.place = last.place;
        end.crash.address = last.address;
        end.is_suspect = can_fault(reader->session, &end.crash);
        end.is_interrupted = true;
    } else if (last.kind == RUN_CODE) {
        unsigned number = system_call_of(reader, run);
        end.crash.kind = CRASH_ABORT;
        end.is_in_sigreturn = number == SYSCALL_SIGRETURN;
        end.ends_process = number == SYSCALL_EXIT_GROUP;
        end.is_suspect = number == SYSCALL_KILL || number == SYSCALL_TKILL || number == SYSCALL_TGKILL;
    }
    return end;
}

// A crash handler raises its signal again, which kills the thread as the handler returns. The crash is then
// where the signal first came.
static ThreadEnd read_end(RunReader *reader)
{
    const Run *run = previous_user_run(reader);
    ThreadEnd end = read_stop(reader, run);
    if (!run || !end.is_in_sigreturn)
        return end;

    ThreadEnd cause = read_stop(reader, find_signal(reader, run));
    cause.crash.last = end.crash.last;
    cause.crash.time = end.crash.time;
    cause.is_in_sigreturn = true;
    return cause;
}

// The software engine sees every fault that kills a thread, so no other interrupt at a thread's end is one.
// It does not always see a signal that a handler passes on.
static void apply_recorded_signal(ThreadEnd *end, const FatalSignal *fatal)
{
    if (!fatal) {
        end->is_suspect &= !end->is_interrupted || end->is_in_sigreturn;
        return;
    }

    end->crash.signal = fatal->number;
    if (!fatal->is_fault || (!end->is_interrupted && end->crash.kind != CRASH_WILD_BRANCH))
        return;
    end->is_suspect = end->is_certain = true;
    if (end->is_interrupted) {
        end->crash.bad_address = fatal->address;
        end->crash.has_bad_address = fatal->has_address;
    }
}

static ThreadEnd thread_end(Session *session, uint32_t thread, const Progress *progress)
{
    RunReader reader = {
        .session = session, .progress = progress, .span = span_last_of_thread(session, thread, progress)};
    reader.index = reader.span ? reader.span->run_count : 0;
    ThreadEnd end = read_end(&reader);
    span_unref(reader.span);

    const SoftwareFacts *facts = session->recording->software;
    int32_t tid = schedule_thread(session->schedule, thread)->tid;
    if (facts)
        apply_recorded_signal(&end, g_hash_table_lookup(facts->fatal_signals, GINT_TO_POINTER(tid)));
    return end;
}

// The kernel stops a crashed thread's siblings by interrupts, which look like faults. But they come later, or
// else the sibling was waiting for a CPU.
static bool is_likelier(const ThreadEnd *a, const ThreadEnd *b)
{
    if (a->is_certain)
        return true;
    if ((a->crash.kind == CRASH_FAULT) != (b->crash.kind == CRASH_FAULT))
        return b->crash.kind == CRASH_FAULT;
    if (a->was_preempted != b->was_preempted)
        return b->was_preempted;
    return a->time < b->time;
}

bool crash_find(Session *session, uint32_t thread, Crash *crash, const Progress *progress)
{
    const Schedule *schedule = session->schedule;
    const Thread *own = schedule_thread(schedule, thread);
    if (!own->has_exited || !own->may_have_flow)
        return false;
    ThreadEnd end = thread_end(session, thread, progress);
    if (!end.is_suspect)
        return false;

    bool may_be_bystander = !end.is_certain && end.crash.kind != CRASH_WILD_BRANCH;
    for (uint32_t i = 0; may_be_bystander && i < schedule->threads->len; i++) {
        if (i == thread || schedule_thread(schedule, i)->pid != own->pid)
            continue;
        ThreadEnd other = thread_end(session, i, progress);
        if (other.ends_process || (other.is_suspect && is_likelier(&other, &end)))
            return false;
    }
    *crash = end.crash;
    return true;
}

const char *crash_kind_name(CrashKind kind)
{
    static const char *const names[] = {
        [CRASH_FAULT] = "fault", [CRASH_WILD_BRANCH] = "wild-branch", [CRASH_ABORT] = "abort"};
    return names[kind];
}

char *crash_describe(const Session *session, const Crash *crash)
{
    GString *text = g_string_new(NULL);
    if (crash->kind == CRASH_WILD_BRANCH)
        g_string_printf(text, "branch to unmapped address %" PRIx64, crash->bad_address);
    else if (crash->kind == CRASH_ABORT)
        g_string_assign(text, "signal to itself");
    else if (sigabbrev_np(crash->signal))
        g_string_printf(text, "SIG%s", sigabbrev_np(crash->signal));
    else
        g_string_assign(text, "fault or fatal signal");
    if (crash->kind == CRASH_FAULT && crash->has_bad_address)
        g_string_append_printf(text, " on address %" PRIx64, crash->bad_address);

    g_autofree char *instruction = crash_instruction(session, crash);
    g_string_append_printf(text, " at %" PRIx64 " in %s%s%s", crash->address,
                           image_function_name(session->image, crash->place), *instruction ? ": " : "",
                           instruction);
    return g_string_free(text, false);
}
