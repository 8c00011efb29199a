#include "model/waits/moment.h"

#include "model/calls/clock.h"
#include "model/calls/follow.h"
#include "model/overview/crash.h"
#include "model/pt/indexer.h"
#include "model/work/pipeline.h"

const char *thread_state_name(ThreadState state)
{
    static const char *const names[] = {
        [THREAD_RUNNING] = "running", [THREAD_BLOCKED] = "blocked", [THREAD_RUNNABLE] = "runnable",
        [THREAD_PAUSED] = "paused",   [THREAD_ENDED] = "ended",     [THREAD_CRASHED] = "crashed",
        [THREAD_UNKNOWN] = "unknown",
    };
    return names[state];
}

// The thread must have its flow log.
static bool has_flow(const Session *session, uint32_t thread)
{
    const FlowLog *flow_log = session->trace->flow_logs[thread];
    for (guint i = 0; flow_log && i < flow_log->entries->len; i++)
        if (g_array_index(flow_log->entries, FlowLogEntry, i).count.has_flow)
            return true;
    return false;
}

static bool is_selected(const Selection *selection, const Thread *thread)
{
    return selection_list_has(selection->pids, thread->pid) &&
           selection_list_has(selection->tids, thread->tid);
}

// Threads that are killed together, as in a deadlock, leave the CPU once more without running any traced
// code. The end of the flow comes before that, and so shows where they hung.
static uint64_t end_of_flow(const Session *session)
{
    uint64_t end = NO_TIME;
    for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++) {
        const FlowLog *flow_log = session->trace->flow_logs[thread];
        for (guint i = 0; flow_log && i < flow_log->entries->len; i++) {
            const FlowLogEntry *entry = &g_array_index(flow_log->entries, FlowLogEntry, i);
            const Execution *execution = schedule_execution(session->schedule, entry->execution);
            if (entry->count.has_flow)
                end =
                    MAX(end, execution->end_bound == BOUND_UNKNOWN ? entry->count.last_time : execution->end);
        }
    }
    return end == NO_TIME ? END_OF_TIME : end;
}

// Looking for a crash decodes the thread's end, so it is spared where the stack rules one out.
static bool has_crashed(Session *session, const ThreadMoment *row, const Progress *progress)
{
    const ThreadStack *stack = &row->stack;
    if (!stack->frames || (stack->in_system_call && !system_call_may_kill(stack->system_call)))
        return false;

    Crash crash;
    return crash_find(session, row->thread, &crash, progress) && crash.time <= stack->time;
}

static void find_state(Session *session, uint64_t time, ThreadMoment *row, const Progress *progress)
{
    const Schedule *schedule = session->schedule;
    const GArray *executions = schedule_thread(schedule, row->thread)->executions;
    if (has_crashed(session, row, progress)) {
        row->state = THREAD_CRASHED;
        row->since = row->stack.time;
        return;
    }

    row->state = THREAD_UNKNOWN;
    if (time == END_OF_TIME)
        return;

    // An exit after the thread's last code; an earlier one was that of another task with the same tid.
    uint64_t exit = row->stack.frames ? wait_exit_time(session, row->thread, row->stack.time) : END_OF_TIME;
    if (exit <= time) {
        row->state = THREAD_ENDED;
        row->since = exit;
        return;
    }

    bool is_exiting = row->stack.in_system_call && system_call_exits(row->stack.system_call);
    Wait wait;
    if (wait_longest(session, row->thread, time, time, &wait)) {
        row->state = wait.is_runnable ? THREAD_RUNNABLE : THREAD_BLOCKED;
        if (wait.is_for_recorder)
            row->state = THREAD_PAUSED;
        if (is_exiting)
            row->state = THREAD_ENDED;
        row->since = wait.from;
        return;
    }

    // Without switch records an execution may hide any number of waits.
    guint rank = wait_rank_at(schedule, row->thread, time);
    if (rank == executions->len && is_exiting)
        row->state = THREAD_ENDED;
    if (rank == executions->len || !call_clock(session).knows_off_cpu)
        return;
    const Execution *execution = schedule_execution(schedule, g_array_index(executions, uint32_t, rank));
    if (execution->start <= time && (execution->start_bound != BOUND_UNKNOWN || row->stack.frames)) {
        row->state = THREAD_RUNNING;
        row->since = execution->start;
    }
}

static ThreadMoment thread_at(Session *session, uint32_t thread, uint64_t time, Hiding *hiding,
                              Progress *progress)
{
    g_auto(CodeWalk) walk = code_walk_start(session, thread, time, progress);
    ThreadMoment row = {.thread = thread, .stack = thread_stack_at(&walk, hiding)};
    find_state(session, time, &row, progress);
    return row;
}

static void clear_row(void *row)
{
    thread_stack_clear(&((ThreadMoment *)row)->stack);
}

static void add_waiter_and_wakers(Moment *moment, Session *session, Hiding *hiding, Progress *progress)
{
    ThreadMoment waiter = thread_at(session, moment->wait.thread, moment->time, hiding, progress);
    moment->waker = waker_find(session, &moment->wait, &waiter.stack, hiding, progress);
    if (moment->waker.thread != NO_INDEX)
        moment->first_waker = waker_find_first(session, &moment->wait, &moment->waker, hiding, progress);

    const uint32_t wakers[] = {moment->waker.thread, moment->first_waker.thread};
    for (size_t i = 0; i < G_N_ELEMENTS(wakers) && wakers[i] != NO_INDEX; i++) {
        ThreadMoment waker = thread_at(session, wakers[i], moment->time, hiding, progress);
        g_array_append_val(moment->threads, waker);
    }
    g_array_append_val(moment->threads, waiter);
}

// Adds a row for each of many threads. Each needs a span of its own, so those are decoded on all cores.
typedef struct {
    Moment *moment;
    Session *session;
    const GArray *threads; // uint32_t
    Hiding *hiding;
    const Progress *progress;
} MomentRows;

static void *start_walk(void *data, void *worker G_GNUC_UNUSED, size_t index)
{
    const MomentRows *rows = data;
    CodeWalk walk = code_walk_start(rows->session, g_array_index(rows->threads, uint32_t, index),
                                    rows->moment->time, rows->progress);
    return g_memdup2(&walk, sizeof walk);
}

static void free_walk(void *walk)
{
    code_walk_clear(walk);
    g_free(walk);
}

static bool add_row(void *data, size_t index, void *walk)
{
    const MomentRows *rows = data;
    ThreadMoment row = {.thread = g_array_index(rows->threads, uint32_t, index),
                        .stack = thread_stack_at(walk, rows->hiding)};
    find_state(rows->session, rows->moment->time, &row, rows->progress);
    g_array_append_val(rows->moment->threads, row);
    free_walk(walk);
    return true;
}

static bool add_other_threads(Moment *moment, Session *session, const Selection *selection, Hiding *hiding,
                              Progress *progress, GError **error)
{
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t thread = 0; thread < session->schedule->threads->len; thread++) {
        bool is_listed = thread == moment->wait.thread || moment_waker(moment, thread);
        if (!is_listed && has_flow(session, thread) &&
            is_selected(selection, schedule_thread(session->schedule, thread)))
            g_array_append_val(threads, thread);
    }

    MomentRows rows = {
        .moment = moment, .session = session, .threads = threads, .hiding = hiding, .progress = progress};
    Pipeline pipeline = {.count = threads->len,
                         .data = &rows,
                         .produce = start_walk,
                         .consume = add_row,
                         .discard = free_walk};
    progress_begin(progress, "decoding", threads->len);
    return pipeline_run(&pipeline, session->threads, progress, error) && progress_check(progress, error);
}

static Moment *collect(Session *session, const Selection *selection, uint64_t time, const Wait *wait,
                       Progress *progress, GError **error)
{
    // The end of the flow and the waker may lie in any thread.
    g_autoptr(Selection) indexed = selection_new();
    if (time != END_OF_TIME && !wait) {
        g_array_append_vals(indexed->pids, selection->pids->data, selection->pids->len);
        g_array_append_vals(indexed->tids, selection->tids->data, selection->tids->len);
    }
    if (!calls_check_source(session, selection, error) ||
        !indexer_index_stacks(session, indexed, progress, error))
        return NULL;

    g_autoptr(Moment) moment = g_new(Moment, 1);
    *moment = (Moment){
        .time = time == END_OF_TIME ? end_of_flow(session) : time,
        .threads = g_array_new(false, false, sizeof(ThreadMoment)),
        .has_wait = wait != NULL,
        .wait = wait ? *wait : (Wait){.thread = NO_INDEX},
        .waker.thread = NO_INDEX,
        .first_waker.thread = NO_INDEX,
    };
    g_array_set_clear_func(moment->threads, clear_row);

    g_autoptr(Hiding) hiding = hiding_new(selection, session->image);
    if (wait)
        add_waiter_and_wakers(moment, session, hiding, progress);

    if (!add_other_threads(moment, session, selection, hiding, progress, error))
        return NULL;
    return g_steal_pointer(&moment);
}

Moment *moment_at(Session *session, const Selection *selection, uint64_t time, Progress *progress,
                  GError **error)
{
    return collect(session, selection, time, NULL, progress, error);
}

Moment *moment_after_wait(Session *session, const Selection *selection, const Wait *wait, Progress *progress,
                          GError **error)
{
    return collect(session, selection, wait->to == END_OF_TIME ? END_OF_TIME : wait->to - 1, wait, progress,
                   error);
}

void moment_free(Moment *moment)
{
    if (!moment)
        return;

    thread_stack_clear(&moment->waker.stack);
    thread_stack_clear(&moment->first_waker.stack);
    g_array_unref(moment->threads);
    g_free(moment);
}

const Waker *moment_waker(const Moment *moment, uint32_t thread)
{
    if (thread == moment->waker.thread)
        return &moment->waker;
    return thread == moment->first_waker.thread ? &moment->first_waker : NULL;
}

const char *moment_waker_title(const Moment *moment, const Waker *waker)
{
    if (waker == &moment->first_waker)
        return "likely first waker";
    return waker->in_interrupt ? "likely interrupted by the waker" : "likely waker";
}

char *moment_describe_state(const Moment *moment, const ThreadMoment *row)
{
    const char *state = thread_state_name(row->state);
    if (row->state == THREAD_UNKNOWN)
        return g_strdup(row->stack.frames ? "state unknown" : "not seen yet");
    if (row->since == NO_TIME || row->since == moment->time)
        return g_strdup(state);

    Quantity duration = quantity_duration(moment->time - row->since);
    if (row->state == THREAD_ENDED || row->state == THREAD_CRASHED)
        return g_strdup_printf("%s %s before", state, duration.text);
    return g_strdup_printf("%s for %s", state, duration.text);
}

static char *name_thread(const Session *session, uint32_t index)
{
    const Thread *thread = schedule_thread(session->schedule, index);
    if (thread->tid <= 0)
        return g_strdup(thread->tid == 0 ? "the idle task" : "an unknown thread");
    return g_strdup_printf("%s %d", thread->comm ? thread->comm : "tid", thread->tid);
}

static char *describe_wake(const Moment *moment, const Session *session)
{
    const Wait *wait = &moment->wait;
    const Waker *waker = &moment->waker;
    if (wait->is_runnable)
        return g_strdup("It was preempted, so it only needed a CPU");
    if (wait->is_for_recorder)
        return g_strdup("It was paused until the recorder had caught up");

    if (waker->thread != NO_INDEX) {
        g_autofree char *name = name_thread(session, waker->thread);
        return g_strdup_printf("It was likely woken by %s%s, which called %s %s before the wait ended",
                               waker->in_interrupt ? "an interrupt in " : "", name,
                               waker->in_kernel ? "the kernel's wake-up function"
                                                : system_call_name(waker->stack.system_call),
                               quantity_duration(wait->to - waker->stack.time).text);
    }

    if (waker->by_signal)
        return g_strdup("A signal ended the wait, and no traced thread seems to have sent it");
    if (waker_is_timer(&g_array_index(moment->threads, ThreadMoment, 0).stack))
        return g_strdup("It slept, so a timer likely woke it");
    return g_strdup(
        "No traced thread seems to have woken it: perhaps a timeout, a device or another program");
}

char *moment_describe_wait(const Moment *moment, const Session *session)
{
    g_assert(moment->has_wait);
    const Wait *wait = &moment->wait;
    g_autofree char *name = name_thread(session, wait->thread);
    if (wait->to == END_OF_TIME)
        return g_strdup_printf("%s did not run again.", name);

    g_autofree char *wake = describe_wake(moment, session);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s waited %s. %s.", name, quantity_duration(wait->to - wait->from).text, wake);
    if (moment->first_waker.thread != NO_INDEX) {
        g_autofree char *first = name_thread(session, moment->first_waker.thread);
        g_string_append_printf(text, " That thread had been waiting too, so the likely cause is %s.", first);
    }
    return g_string_free(text, false);
}
