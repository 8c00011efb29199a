// Builds a schedule in steps: pair the switch records into executions, give each execution its PT stream, and
// then name and sort the threads.
#include "model/session/schedule_build.h"

#include "decode/appender.h"
#include "decode/sorted.h"
#include "model/session/switch_pairing.h"

static Thread *thread_at(const Schedule *schedule, uint32_t index)
{
    return &g_array_index(schedule->threads, Thread, index);
}

static void add_cpu(Schedule *schedule, IndexMap *seen, int32_t cpu)
{
    if (cpu != NO_ID && index_map_find(seen, cpu) == NO_INDEX) {
        index_map_set(seen, cpu, 0);
        g_array_append_val(schedule->cpus, cpu);
    }
}

static int compare_ids(int32_t a, int32_t b)
{
    return (a > b) - (a < b);
}

static int compare_cpus(const void *a, const void *b)
{
    return compare_ids(*(const int32_t *)a, *(const int32_t *)b);
}

static void list_cpus(Schedule *schedule, const Recording *recording)
{
    g_autoptr(IndexMap) seen = index_map_new();
    for (size_t i = 0; i < recording->streams->len; i++)
        add_cpu(schedule, seen, g_array_index(recording->streams, PtStream, i).cpu);
    for (size_t i = 0; i < schedule->executions->len; i++)
        add_cpu(schedule, seen, g_array_index(schedule->executions, Execution, i).cpu);
    const SampleRef *samples = (const SampleRef *)recording->samples->data;
    for (size_t i = 0; i < recording->samples->len; i++)
        if (i == 0 || samples[i].cpu != samples[i - 1].cpu)
            add_cpu(schedule, seen, samples[i].cpu);
    g_array_sort(schedule->cpus, compare_cpus);
}

static void count_samples(Schedule *schedule, const Recording *recording)
{
    // Per CPU, the last sample and its thread. The next sample on that CPU is mostly of the same thread.
    struct {
        const SampleRef *sample;
        uint32_t thread;
    } recent[64] = {0};

    for (size_t i = 0; i < recording->samples->len; i++) {
        const SampleRef *sample = &g_array_index(recording->samples, SampleRef, i);
        size_t slot = (uint32_t)sample->cpu % G_N_ELEMENTS(recent);
        const SampleRef *last = recent[slot].sample;
        if (!last || last->pid != sample->pid || last->tid != sample->tid || last->cpu != sample->cpu)
            recent[slot].thread = schedule_add_thread(schedule, sample->pid, sample->tid, sample->cpu);
        recent[slot].sample = sample;
        thread_at(schedule, recent[slot].thread)->samples++;
    }
}

// Adds an execution that lasts for the whole recording.
static void add_unbounded(Schedule *schedule, uint32_t thread, uint32_t stream, int32_t cpu)
{
    Execution execution = {
        .start = NO_TIME,
        .end = END_OF_TIME,
        .thread = thread,
        .stream = stream,
        .pid = thread_at(schedule, thread)->pid,
        .cpu = cpu,
        .start_bound = BOUND_UNKNOWN,
        .end_bound = BOUND_UNKNOWN,
    };
    g_array_append_val(schedule->executions, execution);
}

// Gives each execution its stream, and each stream a thread and an execution for unowned flow. Those threads
// are appended in the order of the streams.
static void assign_streams(Schedule *schedule, const Recording *recording)
{
    g_autoptr(IndexMap) by_cpu = index_map_new(), by_thread = index_map_new();
    const PtStream *streams = (const PtStream *)recording->streams->data;
    for (uint32_t i = 0; i < recording->streams->len; i++) {
        if (streams[i].cpu != NO_ID)
            index_map_set(by_cpu, streams[i].cpu, i);
        if (streams[i].tid == NO_ID)
            continue;

        bool has_run = schedule_find_thread(schedule, streams[i].tid, NO_ID) != NO_INDEX;
        uint32_t thread = schedule_add_thread(schedule, streams[i].pid, streams[i].tid, NO_ID);
        index_map_set(by_thread, thread, i);
        if (!has_run)
            add_unbounded(schedule, thread, i, NO_ID);
    }

    uint32_t first_unowned = schedule->threads->len, kept = 0;
    for (uint32_t i = 0; i < recording->streams->len; i++)
        schedule_append_thread(schedule, NO_ID, streams[i].cpu);

    for (uint32_t i = 0; i < schedule->executions->len; i++) {
        Execution execution = *schedule_execution(schedule, i);
        execution.stream = index_map_find(by_cpu, execution.cpu);
        if (execution.stream == NO_INDEX)
            execution.stream = index_map_find(by_thread, execution.thread);
        if (execution.thread == NO_INDEX && execution.stream != NO_INDEX)
            execution.thread = first_unowned + execution.stream;
        if (execution.thread != NO_INDEX)
            g_array_index(schedule->executions, Execution, kept++) = execution;
    }
    g_array_set_size(schedule->executions, kept);
    sorted_order_runs(schedule->executions);

    for (uint32_t i = 0; i < recording->streams->len; i++) {
        StreamOwners owners = {.executions = g_array_new(false, false, sizeof(uint32_t)),
                               .unowned = schedule->executions->len};
        g_array_append_val(schedule->owners, owners);
        add_unbounded(schedule, first_unowned + i, i, streams[i].cpu);
    }
}

static void start_list(GArray *lists, GArray *executions)
{
    Appender appender = appender_start(executions);
    g_array_append_val(lists, appender);
}

// Lists each execution under its thread and its stream.
static void list_executions(Schedule *schedule)
{
    g_autoptr(GArray) lists = g_array_new(false, false, sizeof(Appender));
    const StreamOwners *owners = (const StreamOwners *)schedule->owners->data;
    for (uint32_t i = 0; i < schedule->threads->len; i++)
        start_list(lists, thread_at(schedule, i)->executions);
    for (uint32_t i = 0; i < schedule->owners->len; i++)
        start_list(lists, owners[i].executions);
    Appender *by_thread = (Appender *)lists->data, *by_stream = by_thread + schedule->threads->len;

    for (uint32_t i = 0; i < schedule->executions->len; i++) {
        const Execution *execution = schedule_execution(schedule, i);
        APPEND(&by_thread[execution->thread], uint32_t, i);
        if (execution->stream == NO_INDEX)
            continue;

        bool is_owned = i != owners[execution->stream].unowned;
        if (is_owned)
            APPEND(&by_stream[execution->stream], uint32_t, i);
        thread_at(schedule, execution->thread)->may_have_flow |=
            is_owned || by_stream[execution->stream].count == 0;
    }

    for (guint i = 0; i < lists->len; i++)
        appender_finish(&g_array_index(lists, Appender, i));
}

// Where only some tasks were traced, a CPU's switch records name the other tasks too. Those have no flow.
static void rule_out_untraced(Schedule *schedule, const Recording *recording)
{
    g_autoptr(IndexMap) traced = index_map_new();
    for (size_t i = 0; i < recording->switches->len; i++) {
        const Switch *record = &g_array_index(recording->switches, Switch, i);
        if (record->kind == SWITCH_TRACE_START || record->kind == SWITCH_TRACE_STOP)
            index_map_set(traced, record->pid, 0);
    }

    bool knows_traced = recording->pt.follows_tasks && !index_map_is_empty(traced) &&
                        recording->streams->len > 0 &&
                        g_array_index(recording->streams, PtStream, 0).cpu != NO_ID;
    for (size_t i = 0; knows_traced && i < recording->changes->len; i++) {
        const TaskChange *change = &g_array_index(recording->changes, TaskChange, i);
        if (change->kind == TASK_FORK && index_map_find(traced, change->parent_pid) != NO_INDEX)
            index_map_set(traced, change->pid, 0);
    }

    for (uint32_t i = 0; i < schedule->threads->len; i++) {
        Thread *thread = thread_at(schedule, i);
        if ((thread->tid == 0 && !recording->pt.traces_kernel) ||
            (knows_traced && thread->tid != NO_ID && index_map_find(traced, thread->pid) == NO_INDEX))
            thread->may_have_flow = false;
    }
}

static void add_name(Thread *thread, const TaskChange *change, const char *name)
{
    if (!thread->names)
        thread->names = g_array_new(false, false, sizeof(ThreadName));
    ThreadName entry = {.time = change->time, .name = name, .is_exec = change->kind == TASK_EXEC};
    g_array_append_val(thread->names, entry);
    thread->comm = name;
}

static void take_task_change(Thread *thread, const TaskChange *change)
{
    if (change->kind == TASK_FORK && !change->synthesized) {
        thread->birth_time = change->time;
        thread->forked_by = change->pid != change->parent_pid ? change->parent_tid : NO_ID;
    } else if (change->kind == TASK_EXEC && thread->birth_time == NO_TIME) {
        thread->birth_time = change->time;
    } else if (change->kind == TASK_EXIT) {
        thread->has_exited = true;
    }
}

// Gives the threads their names, births and exits. A new task has its parent's name until it is renamed.
static void take_task_changes(Schedule *schedule, const Recording *recording)
{
    g_autoptr(IndexMap) naming_change = index_map_new();
    for (uint32_t i = 0; i < recording->changes->len; i++) {
        const TaskChange *change = &g_array_index(recording->changes, TaskChange, i);
        uint32_t naming = NO_INDEX;
        if (change->kind == TASK_RENAME || change->kind == TASK_EXEC)
            naming = i;
        else if (change->kind == TASK_FORK && !change->synthesized)
            naming = index_map_find(naming_change, change->parent_tid);
        if (naming != NO_INDEX)
            index_map_set(naming_change, change->tid, naming);

        uint32_t thread =
            change->tid == NO_ID ? NO_INDEX : schedule_find_thread(schedule, change->tid, NO_ID);
        if (thread == NO_INDEX)
            continue;
        take_task_change(thread_at(schedule, thread), change);
        if (naming != NO_INDEX)
            add_name(thread_at(schedule, thread), change,
                     g_array_index(recording->changes, TaskChange, naming).name);
    }
}

// Marks the executions after which --max-size dropped a thread's switches.
static void mark_holes(Schedule *schedule, const GArray *dropped)
{
    for (guint i = 0; i < dropped->len; i++) {
        const DroppedStretch *stretch = &g_array_index(dropped, DroppedStretch, i);
        uint32_t thread = schedule_find_thread(schedule, stretch->tid, NO_ID);
        if (thread == NO_INDEX)
            continue;

        Execution *last = NULL;
        const GArray *executions = thread_at(schedule, thread)->executions;
        for (guint rank = 0; rank < executions->len; rank++) {
            Execution *execution =
                &g_array_index(schedule->executions, Execution, g_array_index(executions, uint32_t, rank));
            if (execution->start <= stretch->start)
                last = execution;
        }
        if (last && last->end < stretch->end)
            last->precedes_hole = true;
    }
}

// The records of the start and the stop of tracing do not tell when a thread slept.
static bool has_switches(const Recording *recording)
{
    for (guint i = 0; i < recording->switches->len; i++) {
        SwitchKind kind = g_array_index(recording->switches, Switch, i).kind;
        if (kind == SWITCH_IN || kind == SWITCH_OUT)
            return true;
    }
    return false;
}

static int compare_threads(const void *left, const void *right)
{
    const Thread *a = left, *b = right;
    if ((a->tid == NO_ID) != (b->tid == NO_ID))
        return a->tid == NO_ID ? 1 : -1;
    if (a->pid != b->pid)
        return compare_ids(a->pid, b->pid);
    return a->tid != b->tid ? compare_ids(a->tid, b->tid) : compare_ids(a->cpu, b->cpu);
}

// Sorting changes the threads' indexes, so all that refers to them is updated.
static void sort_threads(Schedule *schedule)
{
    g_array_sort(schedule->threads, compare_threads);

    for (uint32_t i = 0; i < schedule->threads->len; i++) {
        const Thread *thread = thread_at(schedule, i);
        if (thread->tid != NO_ID || thread->samples > 0)
            index_map_set(schedule->thread_by_id, schedule_thread_key(thread->tid, thread->cpu), i);

        for (size_t j = 0; j < thread->executions->len; j++) {
            Execution *execution = &g_array_index(schedule->executions, Execution,
                                                  g_array_index(thread->executions, uint32_t, j));
            if (execution->thread == i)
                break; // the thread has not moved
            execution->thread = i;
        }
    }
}

Schedule *schedule_new(const Recording *recording)
{
    Schedule *schedule = schedule_new_empty();
    switch_pairing_add_executions(schedule, recording);
    assign_streams(schedule, recording);
    count_samples(schedule, recording);
    list_executions(schedule);
    rule_out_untraced(schedule, recording);
    take_task_changes(schedule, recording);
    if (recording->software)
        mark_holes(schedule, recording->software->dropped);
    schedule->has_switches = has_switches(recording);
    sort_threads(schedule);
    list_cpus(schedule, recording);
    return schedule;
}
