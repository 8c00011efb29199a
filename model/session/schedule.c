#include "model/session/schedule.h"

static void thread_clear(void *thread)
{
    g_array_unref(((Thread *)thread)->executions);
    g_clear_pointer(&((Thread *)thread)->names, g_array_unref);
}

static void owners_clear(void *owners)
{
    g_array_unref(((StreamOwners *)owners)->executions);
}

Schedule *schedule_new_empty(void)
{
    Schedule *schedule = g_new0(Schedule, 1);
    schedule->threads = g_array_new(false, false, sizeof(Thread));
    g_array_set_clear_func(schedule->threads, thread_clear);
    schedule->executions = g_array_new(false, false, sizeof(Execution));
    schedule->owners = g_array_new(false, false, sizeof(StreamOwners));
    g_array_set_clear_func(schedule->owners, owners_clear);
    schedule->cpus = g_array_new(false, false, sizeof(int32_t));
    schedule->thread_by_id = index_map_new();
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
    index_map_free(schedule->thread_by_id);
    g_free(schedule);
}

int64_t schedule_thread_key(int32_t tid, int32_t cpu)
{
    return tid == 0 ? INT64_MIN + (uint32_t)cpu : tid;
}

uint32_t schedule_find_thread(const Schedule *schedule, int32_t tid, int32_t cpu)
{
    return index_map_find(schedule->thread_by_id, schedule_thread_key(tid, cpu));
}

uint32_t schedule_forking_thread(const Schedule *schedule, uint32_t thread)
{
    int32_t tid = schedule_thread(schedule, thread)->forked_by;
    return tid == NO_ID ? NO_INDEX : schedule_find_thread(schedule, tid, NO_ID);
}

uint32_t schedule_sample_thread(const Schedule *schedule, const SampleRef *sample)
{
    return schedule_find_thread(schedule, sample->tid, sample->cpu);
}

uint32_t schedule_append_thread(Schedule *schedule, int32_t tid, int32_t cpu)
{
    Thread thread = {
        .pid = NO_ID, .forked_by = NO_ID, .tid = tid, .cpu = cpu, .comm = tid == 0 ? "swapper" : NULL};
    thread.executions = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(schedule->threads, thread);
    return schedule->threads->len - 1;
}

uint32_t schedule_add_thread(Schedule *schedule, int32_t pid, int32_t tid, int32_t cpu)
{
    uint32_t index = schedule_find_thread(schedule, tid, cpu);
    if (index == NO_INDEX) {
        index = schedule_append_thread(schedule, tid, tid == 0 ? cpu : NO_ID);
        index_map_set(schedule->thread_by_id, schedule_thread_key(tid, cpu), index);
    }
    if (pid != NO_ID && tid != NO_ID)
        g_array_index(schedule->threads, Thread, index).pid = pid;
    return index;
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
