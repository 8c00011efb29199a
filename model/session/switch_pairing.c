#include "model/session/switch_pairing.h"

// A CPU, or one thread where the records name no CPU.
typedef struct {
    int64_t key;
    uint32_t open;      // the execution that has not ended yet, or NO_INDEX
    uint64_t last_time; // of its latest record
} Lane;

typedef struct {
    Lane *lane;         // where it is running, or NULL
    uint64_t last_end;  // of its latest execution
    uint64_t exit_time; // of its latest exit record so far
} Whereabouts;

typedef struct {
    Schedule *schedule;
    GHashTable *lanes;
    GArray *whereabouts; // by thread
    const GArray *changes;
    size_t next_change;
} Pairing;

static Execution *execution_at(const Pairing *pairing, uint32_t index)
{
    return &g_array_index(pairing->schedule->executions, Execution, index);
}

static Whereabouts *whereabouts_of(Pairing *pairing, uint32_t thread)
{
    if (thread >= pairing->whereabouts->len)
        g_array_set_size(pairing->whereabouts, thread + 1);
    return &g_array_index(pairing->whereabouts, Whereabouts, thread);
}

static Lane *lane_of(Pairing *pairing, const Switch *record)
{
    int64_t key = record->cpu != NO_ID ? record->cpu : INT64_MIN + (uint32_t)record->tid;
    Lane *lane = g_hash_table_lookup(pairing->lanes, &key);
    if (!lane) {
        lane = g_memdup2(&(Lane){.key = key, .open = NO_INDEX}, sizeof(Lane));
        g_hash_table_add(pairing->lanes, lane);
    }
    return lane;
}

static void note_exits_until(Pairing *pairing, uint64_t time)
{
    for (; pairing->next_change < pairing->changes->len; pairing->next_change++) {
        const TaskChange *change = &g_array_index(pairing->changes, TaskChange, pairing->next_change);
        if (change->time > time)
            return;
        uint32_t thread = change->kind == TASK_EXIT
                              ? schedule_find_thread(pairing->schedule, change->tid, NO_ID)
                              : NO_INDEX;
        if (thread != NO_INDEX)
            whereabouts_of(pairing, thread)->exit_time = change->time;
    }
}

static void close_execution(Pairing *pairing, Lane *lane, uint64_t time, Bound bound)
{
    Execution *timeslice = execution_at(pairing, lane->open);
    timeslice->end = MAX(time, timeslice->start);
    timeslice->end_bound = bound;
    Whereabouts *thread = whereabouts_of(pairing, timeslice->thread);
    thread->lane = NULL;
    thread->last_end = lane->last_time = timeslice->end;
    lane->open = NO_INDEX;
}

// A task that exits writes no out record of its own.
static bool close_at_exit(Pairing *pairing, Lane *lane)
{
    const Execution *timeslice = execution_at(pairing, lane->open);
    uint64_t exit_time = whereabouts_of(pairing, timeslice->thread)->exit_time;
    if (exit_time > timeslice->start)
        close_execution(pairing, lane, exit_time, BOUND_INFERRED);
    return lane->open == NO_INDEX;
}

static void close_before(Pairing *pairing, Lane *lane, uint64_t time)
{
    if (lane && lane->open != NO_INDEX && !close_at_exit(pairing, lane))
        close_execution(pairing, lane, time == NO_TIME ? time : time - 1, BOUND_INFERRED);
}

static void open_execution(Pairing *pairing, Lane *lane, const Switch *record, uint32_t thread,
                           uint64_t start, Bound bound)
{
    Execution timeslice = {
        .start = start,
        .end = END_OF_TIME,
        .thread = thread,
        .pid = record->pid,
        .cpu = record->cpu,
        .start_bound = start == NO_TIME ? BOUND_UNKNOWN : bound,
        .end_bound = BOUND_UNKNOWN,
    };
    lane->open = pairing->schedule->executions->len;
    whereabouts_of(pairing, thread)->lane = lane;
    g_array_append_val(pairing->schedule->executions, timeslice);
}

static bool is_running(const Pairing *pairing, const Lane *lane, uint32_t thread)
{
    return lane->open != NO_INDEX && execution_at(pairing, lane->open)->thread == thread;
}

static void arrive(Pairing *pairing, Lane *lane, const Switch *record, uint32_t thread)
{
    Bound bound = record->kind == SWITCH_IN ? BOUND_RECORDED : BOUND_INFERRED;
    if (is_running(pairing, lane, thread)) {
        Execution *timeslice = execution_at(pairing, lane->open);
        if (record->kind == SWITCH_TRACE_START)
            return;
        // Tracing starts while the task is being switched in, just before its in record.
        if (timeslice->start_bound != BOUND_RECORDED) {
            timeslice->start = record->time;
            timeslice->start_bound = BOUND_RECORDED;
            return;
        }
    }
    close_before(pairing, lane, record->time);
    close_before(pairing, whereabouts_of(pairing, thread)->lane, record->time);
    open_execution(pairing, lane, record, thread, record->time, bound);
}

// One task came and another goes, and nothing tells when they changed places. Unless one of them is the idle
// task, the time between belongs to nobody, since a guess would put one thread's calls on the other's stack.
static void close_for_stranger(Pairing *pairing, Lane *lane, const Switch *record)
{
    if (lane->open == NO_INDEX || close_at_exit(pairing, lane))
        return;
    Execution timeslice = *execution_at(pairing, lane->open);
    if (record->tid == 0) {
        close_before(pairing, lane, record->time);
        return;
    }
    close_execution(pairing, lane, timeslice.start, BOUND_INFERRED);
    if (schedule_thread(pairing->schedule, timeslice.thread)->tid == 0 || record->time - timeslice.start < 2)
        return;
    Execution doubt = {timeslice.start + 1, record->time - 1, NO_INDEX,       NO_INDEX, NO_ID,
                       record->cpu,         BOUND_INFERRED,   BOUND_INFERRED, false};
    g_array_append_val(pairing->schedule->executions, doubt);
    lane->last_time = doubt.end;
}

// For a task that leaves without having come: it came as early as the other records allow.
static void open_unannounced(Pairing *pairing, Lane *lane, const Switch *record, uint32_t thread)
{
    close_for_stranger(pairing, lane, record);
    Lane *elsewhere = whereabouts_of(pairing, thread)->lane;
    if (elsewhere)
        close_before(pairing, elsewhere, lane->last_time == NO_TIME ? record->time : lane->last_time + 1);
    uint64_t after = MAX(lane->last_time, whereabouts_of(pairing, thread)->last_end);
    uint64_t start = after < record->time && after != NO_TIME ? after + 1 : after;
    open_execution(pairing, lane, record, thread, start, BOUND_INFERRED);
}

static void leave(Pairing *pairing, Lane *lane, const Switch *record)
{
    execution_at(pairing, lane->open)->preempted = record->preempted;
    close_execution(pairing, lane, record->time,
                    record->kind == SWITCH_OUT ? BOUND_RECORDED : BOUND_INFERRED);
}

static void apply(Pairing *pairing, const Switch *record)
{
    Lane *lane = lane_of(pairing, record);
    bool leaves = record->kind == SWITCH_OUT || record->kind == SWITCH_TRACE_STOP;
    // A task that has died has no ids left to put in its last records.
    if (record->tid == NO_ID) {
        if (leaves && lane->open != NO_INDEX)
            leave(pairing, lane, record);
        else
            close_before(pairing, lane, record->time);
        lane->last_time = record->time;
        return;
    }
    uint32_t thread = schedule_add_thread(pairing->schedule, record->pid, record->tid, record->cpu);
    if (!leaves) {
        arrive(pairing, lane, record, thread);
        return;
    }
    if (!is_running(pairing, lane, thread))
        open_unannounced(pairing, lane, record, thread);
    leave(pairing, lane, record);
}

void schedule_add_executions(Schedule *schedule, const Recording *recording)
{
    g_autoptr(GHashTable) lanes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autoptr(GArray) whereabouts = g_array_new(false, true, sizeof(Whereabouts));
    Pairing pairing = {schedule, lanes, whereabouts, recording->changes, 0};
    for (size_t i = 0; i < recording->switches->len; i++) {
        const Switch *record = &g_array_index(recording->switches, Switch, i);
        note_exits_until(&pairing, record->time);
        apply(&pairing, record);
    }
    note_exits_until(&pairing, END_OF_TIME);
    for (uint32_t thread = 0; thread < whereabouts->len; thread++)
        if (whereabouts_of(&pairing, thread)->lane)
            close_at_exit(&pairing, whereabouts_of(&pairing, thread)->lane);
}
