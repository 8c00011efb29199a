#include "model/waits/wait.h"

#include "model/calls/clock.h"

typedef struct {
    const Schedule *schedule;
    const GArray *executions;
    uint64_t time;
} RankSearch;

static bool has_ended(const void *data, size_t rank)
{
    const RankSearch *search = data;
    return schedule_execution(search->schedule, g_array_index(search->executions, uint32_t, rank))->end <=
           search->time;
}

guint wait_rank_at(const Schedule *schedule, uint32_t thread, uint64_t time)
{
    RankSearch search = {
        .schedule = schedule, .executions = schedule_thread(schedule, thread)->executions, .time = time};
    return (guint)sorted_lower_bound(search.executions->len, has_ended, &search);
}

typedef struct {
    const GArray *changes;
    uint64_t time;
} ChangeSearch;

static bool is_earlier(const void *data, size_t index)
{
    const ChangeSearch *search = data;
    return g_array_index(search->changes, TaskChange, index).time < search->time;
}

uint64_t wait_exit_time(const Session *session, uint32_t thread, uint64_t since)
{
    const GArray *changes = session->recording->changes;
    int32_t tid = schedule_thread(session->schedule, thread)->tid;
    size_t first =
        sorted_lower_bound(changes->len, is_earlier, &(ChangeSearch){.changes = changes, .time = since});
    for (size_t i = first; i < changes->len; i++) {
        const TaskChange *change = &g_array_index(changes, TaskChange, i);
        if (change->kind == TASK_EXIT && change->tid == tid)
            return change->time;
    }
    return END_OF_TIME;
}

// An exit is recorded as it begins, so the thread may run again after it. END_OF_TIME if the tid's last task
// did not exit.
static uint64_t last_exit_time(const Session *session, int32_t tid)
{
    const GArray *changes = session->recording->changes;
    for (guint i = changes->len; i-- > 0;) {
        const TaskChange *change = &g_array_index(changes, TaskChange, i);
        if (change->tid == tid && (change->kind == TASK_EXIT || change->kind == TASK_FORK))
            return change->kind == TASK_EXIT ? change->time : END_OF_TIME;
    }
    return END_OF_TIME;
}

static bool wait_after_rank(const Session *session, uint32_t thread, guint rank, Wait *wait)
{
    const Schedule *schedule = session->schedule;
    const Thread *owner = schedule_thread(schedule, thread);
    const Execution *execution =
        schedule_execution(schedule, g_array_index(owner->executions, uint32_t, rank));
    if (owner->tid <= 0 || execution->end_bound != BOUND_RECORDED || execution->precedes_hole)
        return false;

    *wait = (Wait){.thread = thread, .from = execution->end, .is_runnable = execution->preempted};
    if (rank + 1 < owner->executions->len)
        wait->to = pause_after(schedule, owner, rank).to;
    else
        wait->to = last_exit_time(session, owner->tid);
    if (wait->to <= wait->from)
        return false;

    // Where the switches are estimated, a wait can stick out of its pause.
    uint64_t in_recorder = session_time_in_recorder(session, thread, wait->from, wait->to);
    wait->is_for_recorder = !wait->is_runnable && in_recorder > (wait->to - wait->from) / 2;
    return true;
}

bool wait_after(const Session *session, uint32_t execution, Wait *wait)
{
    const Execution *own = schedule_execution(session->schedule, execution);
    const GArray *executions = schedule_thread(session->schedule, own->thread)->executions;
    if (own->end_bound != BOUND_RECORDED || !call_clock(session).knows_off_cpu)
        return false;

    // Executions of no length may end at the same time.
    guint rank = wait_rank_at(session->schedule, own->thread, own->end - 1);
    while (rank < executions->len && g_array_index(executions, uint32_t, rank) != execution)
        rank++;
    return rank < executions->len && wait_after_rank(session, own->thread, rank, wait);
}

bool wait_longest(const Session *session, uint32_t thread, uint64_t from, uint64_t to, Wait *wait)
{
    if (!call_clock(session).knows_off_cpu)
        return false;

    guint count = schedule_thread(session->schedule, thread)->executions->len;
    guint first = wait_rank_at(session->schedule, thread, from),
          last = wait_rank_at(session->schedule, thread, to);
    bool is_found = false;
    uint64_t longest = 0;
    for (guint rank = first - MIN(first, 1); rank < MIN(last, count); rank++) {
        Wait candidate;
        if (!wait_after_rank(session, thread, rank, &candidate) || candidate.to <= from)
            continue;

        uint64_t start = MAX(candidate.from, from), end = MIN(candidate.to, to);
        uint64_t overlap = end - start - session_time_in_recorder(session, thread, start, end);
        if (!is_found || overlap > longest) {
            *wait = candidate;
            longest = overlap;
            is_found = true;
        }
    }
    return is_found;
}
