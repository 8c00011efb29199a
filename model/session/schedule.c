#include "model/session/schedule.h"

#include "decode/time_order.h"
#include "model/session/switch_pairing.h"

typedef struct {
    int64_t key;
    uint32_t index;
} Entry;

static GHashTable *entries_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static uint32_t entries_find(GHashTable *entries, int64_t key)
{
    const Entry *entry = g_hash_table_lookup(entries, &key);
    return entry ? entry->index : NO_INDEX;
}

static void entries_set(GHashTable *entries, int64_t key, uint32_t index)
{
    g_hash_table_add(entries, g_memdup2(&(Entry){key, index}, sizeof(Entry)));
}

static int64_t thread_key(int32_t tid, int32_t cpu)
{
    return tid == 0 ? INT64_MIN + (uint32_t)cpu : tid;
}

uint32_t schedule_find_thread(const Schedule *schedule, int32_t tid, int32_t cpu)
{
    return entries_find(schedule->thread_by_id, thread_key(tid, cpu));
}

uint32_t schedule_sample_thread(const Schedule *schedule, const SampleRef *sample)
{
    return schedule_find_thread(schedule, sample->tid, sample->cpu);
}

static Thread *thread_at(const Schedule *schedule, uint32_t index)
{
    return &g_array_index(schedule->threads, Thread, index);
}

static uint32_t append_thread(Schedule *schedule, int32_t tid, int32_t cpu)
{
    Thread thread = {.pid = NO_ID, .tid = tid, .cpu = cpu, .comm = tid == 0 ? "swapper" : NULL};
    thread.executions = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(schedule->threads, thread);
    return schedule->threads->len - 1;
}

uint32_t schedule_add_thread(Schedule *schedule, int32_t pid, int32_t tid, int32_t cpu)
{
    uint32_t index = schedule_find_thread(schedule, tid, cpu);
    if (index == NO_INDEX) {
        index = append_thread(schedule, tid, tid == 0 ? cpu : NO_ID);
        entries_set(schedule->thread_by_id, thread_key(tid, cpu), index);
    }
    if (pid != NO_ID && tid != NO_ID)
        thread_at(schedule, index)->pid = pid;
    return index;
}

static void add_cpu(Schedule *schedule, GHashTable *seen, int32_t cpu)
{
    if (cpu != NO_ID && entries_find(seen, cpu) == NO_INDEX) {
        entries_set(seen, cpu, 0);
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
    g_autoptr(GHashTable) seen = entries_new();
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
    // By CPU, the last sample and its thread, which the next one there mostly shares.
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

static void add_unbounded(Schedule *schedule, uint32_t thread, uint32_t stream, int32_t cpu)
{
    Execution execution = {NO_TIME, END_OF_TIME,   thread,        stream, thread_at(schedule, thread)->pid,
                           cpu,     BOUND_UNKNOWN, BOUND_UNKNOWN, false};
    g_array_append_val(schedule->executions, execution);
}

// Gives each execution its stream, and each stream its entry for what nobody owns. Those are the last
// threads, in the order of the streams.
static void assign_streams(Schedule *schedule, const Recording *recording)
{
    g_autoptr(GHashTable) by_cpu = entries_new(), by_thread = entries_new();
    const PtStream *streams = (const PtStream *)recording->streams->data;
    for (uint32_t i = 0; i < recording->streams->len; i++) {
        if (streams[i].cpu != NO_ID)
            entries_set(by_cpu, streams[i].cpu, i);
        if (streams[i].tid == NO_ID)
            continue;
        bool has_run = schedule_find_thread(schedule, streams[i].tid, NO_ID) != NO_INDEX;
        uint32_t thread = schedule_add_thread(schedule, streams[i].pid, streams[i].tid, NO_ID);
        entries_set(by_thread, thread, i);
        if (!has_run)
            add_unbounded(schedule, thread, i, NO_ID);
    }
    uint32_t first_nobody = schedule->threads->len, kept = 0;
    for (uint32_t i = 0; i < recording->streams->len; i++)
        append_thread(schedule, NO_ID, streams[i].cpu);
    for (uint32_t i = 0; i < schedule->executions->len; i++) {
        Execution execution = *schedule_execution(schedule, i);
        execution.stream = entries_find(by_cpu, execution.cpu);
        if (execution.stream == NO_INDEX)
            execution.stream = entries_find(by_thread, execution.thread);
        if (execution.thread == NO_INDEX && execution.stream != NO_INDEX)
            execution.thread = first_nobody + execution.stream;
        if (execution.thread != NO_INDEX)
            g_array_index(schedule->executions, Execution, kept++) = execution;
    }
    g_array_set_size(schedule->executions, kept);
    time_order_sort(schedule->executions);
    for (uint32_t i = 0; i < recording->streams->len; i++) {
        StreamOwners owners = {g_array_new(false, false, sizeof(uint32_t)), schedule->executions->len};
        g_array_append_val(schedule->owners, owners);
        add_unbounded(schedule, first_nobody + i, i, streams[i].cpu);
    }
}

static void list_executions(Schedule *schedule)
{
    for (uint32_t i = 0; i < schedule->executions->len; i++) {
        const Execution *execution = schedule_execution(schedule, i);
        Thread *thread = thread_at(schedule, execution->thread);
        g_array_append_val(thread->executions, i);
        if (execution->stream == NO_INDEX)
            continue;
        StreamOwners *owners = &g_array_index(schedule->owners, StreamOwners, execution->stream);
        if (i != owners->unowned)
            g_array_append_val(owners->executions, i);
        thread->may_have_flow |= i != owners->unowned || owners->executions->len == 0;
    }
}

// Where only some tasks were traced, the switch records of a CPU name the others too.
static void rule_out_untraced(Schedule *schedule, const Recording *recording)
{
    g_autoptr(GHashTable) traced = entries_new();
    for (size_t i = 0; i < recording->switches->len; i++) {
        const Switch *record = &g_array_index(recording->switches, Switch, i);
        if (record->kind == SWITCH_TRACE_START || record->kind == SWITCH_TRACE_STOP)
            entries_set(traced, record->pid, 0);
    }
    bool knows_traced = recording->pt.follows_tasks && g_hash_table_size(traced) > 0 &&
                        recording->streams->len > 0 &&
                        g_array_index(recording->streams, PtStream, 0).cpu != NO_ID;
    for (size_t i = 0; knows_traced && i < recording->changes->len; i++) {
        const TaskChange *change = &g_array_index(recording->changes, TaskChange, i);
        if (change->kind == TASK_FORK && entries_find(traced, change->parent_pid) != NO_INDEX)
            entries_set(traced, change->pid, 0);
    }
    for (uint32_t i = 0; i < schedule->threads->len; i++) {
        Thread *thread = thread_at(schedule, i);
        if ((thread->tid == 0 && !recording->pt.traces_kernel) ||
            (knows_traced && thread->tid != NO_ID && entries_find(traced, thread->pid) == NO_INDEX))
            thread->may_have_flow = false;
    }
}

// A new task has its parent's name until it takes another.
static void name_threads(Schedule *schedule, const Recording *recording)
{
    g_autoptr(GHashTable) naming_change = entries_new();
    for (uint32_t i = 0; i < recording->changes->len; i++) {
        const TaskChange *change = &g_array_index(recording->changes, TaskChange, i);
        if (change->kind == TASK_RENAME || change->kind == TASK_EXEC)
            entries_set(naming_change, change->tid, i);
        else if (change->kind == TASK_FORK && !change->synthesized &&
                 entries_find(naming_change, change->parent_tid) != NO_INDEX)
            entries_set(naming_change, change->tid, entries_find(naming_change, change->parent_tid));
    }
    for (uint32_t i = 0; i < schedule->threads->len; i++) {
        Thread *thread = thread_at(schedule, i);
        uint32_t change = thread->tid == NO_ID ? NO_INDEX : entries_find(naming_change, thread->tid);
        if (change != NO_INDEX)
            thread->comm = g_array_index(recording->changes, TaskChange, change).name;
    }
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

static void sort_threads(Schedule *schedule)
{
    g_array_sort(schedule->threads, compare_threads);
    for (uint32_t i = 0; i < schedule->threads->len; i++) {
        const Thread *thread = thread_at(schedule, i);
        if (thread->tid != NO_ID || thread->samples > 0)
            entries_set(schedule->thread_by_id, thread_key(thread->tid, thread->cpu), i);
        for (size_t j = 0; j < thread->executions->len; j++)
            g_array_index(schedule->executions, Execution, g_array_index(thread->executions, uint32_t, j))
                .thread = i;
    }
}

static void thread_clear(void *thread)
{
    g_array_unref(((Thread *)thread)->executions);
}

static void owners_clear(void *owners)
{
    g_array_unref(((StreamOwners *)owners)->executions);
}

Schedule *schedule_new(const Recording *recording)
{
    Schedule *schedule = g_new0(Schedule, 1);
    schedule->threads = g_array_new(false, false, sizeof(Thread));
    g_array_set_clear_func(schedule->threads, thread_clear);
    schedule->executions = g_array_new(false, false, sizeof(Execution));
    schedule->owners = g_array_new(false, false, sizeof(StreamOwners));
    g_array_set_clear_func(schedule->owners, owners_clear);
    schedule->cpus = g_array_new(false, false, sizeof(int32_t));
    schedule->thread_by_id = entries_new();

    schedule_add_executions(schedule, recording);
    assign_streams(schedule, recording);
    count_samples(schedule, recording);
    list_executions(schedule);
    rule_out_untraced(schedule, recording);
    name_threads(schedule, recording);
    sort_threads(schedule);
    list_cpus(schedule, recording);
    return schedule;
}

void schedule_free(Schedule *schedule)
{
    if (!schedule)
        return;
    g_array_unref(schedule->threads);
    g_array_unref(schedule->executions);
    g_array_unref(schedule->owners);
    g_array_unref(schedule->cpus);
    g_hash_table_unref(schedule->thread_by_id);
    g_free(schedule);
}

const char *schedule_bound_name(Bound bound)
{
    static const char *const names[] = {
        [BOUND_RECORDED] = "recorded",
        [BOUND_INFERRED] = "inferred",
        [BOUND_UNKNOWN] = "unknown",
    };
    return names[bound];
}
