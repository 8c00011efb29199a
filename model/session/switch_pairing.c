#include "model/session/switch_pairing.h"

#include "decode/appender.h"

// A sequence of executions that cannot overlap: those of a CPU, or of one thread where the records name no
// CPU.
typedef struct {
    uint32_t open;      // the execution that has not ended yet, or NO_INDEX
    uint64_t last_time; // of its latest record
} Lane;

typedef struct {
    Lane *lane;         // where the thread is running, or NULL
    uint64_t last_end;  // of its latest execution
    uint64_t exit_time; // of its latest exit record so far
} ThreadState;

typedef struct {
    Schedule *schedule;
    Appender executions; // the schedule's
    GPtrArray *lanes;    // Lane
    IndexMap *lane_indexes;
    GArray *thread_states; // ThreadState, by thread
    const GArray *changes; // TaskChange
    size_t next_change;
} Pairing;

static Execution *execution_at(const Pairing *pairing, uint32_t index)
{
    return &g_array_index(pairing->schedule->executions, Execution, index);
}

static ThreadState *state_of(Pairing *pairing, uint32_t thread)
{
    if (thread >= pairing->thread_states->len)
        g_array_set_size(pairing->thread_states, thread + 1);
    return &g_array_index(pairing->thread_states, ThreadState, thread);
}

static Lane *lane_of(Pairing *pairing, const Switch *record)
{
    int64_t key = record->cpu != NO_ID ? record->cpu : INT64_MIN + (uint32_t)record->tid;
    uint32_t index = index_map_find(pairing->lane_indexes, key);
    if (index == NO_INDEX) {
        index = pairing->lanes->len;
        index_map_set(pairing->lane_indexes, key, index);
        g_ptr_array_add(pairing->lanes, g_memdup2(&(Lane){.open = NO_INDEX}, sizeof(Lane)));
    }
    return pairing->lanes->pdata[index];
}

static void note_exits_until(Pairing *pairing, uint64_t time)
{
    for (; pairing->next_change < pairing->changes->len; pairing->next_change++) {
        const TaskChange *change = &g_array_index(pairing->changes, TaskChange, pairing->next_change);
        if (change->time > time)
            return;
        if (change->kind != TASK_EXIT)
            continue;

        uint32_t thread = schedule_find_thread(pairing->schedule, change->tid, NO_ID);
        if (thread != NO_INDEX)
            state_of(pairing, thread)->exit_time = change->time;
    }
}

static void close_execution(Pairing *pairing, Lane *lane, uint64_t time, Bound bound)
{
    Execution *execution = execution_at(pairing, lane->open);
    execution->end = MAX(time, execution->start);
    execution->end_bound = bound;

    ThreadState *thread = state_of(pairing, execution->thread);
    thread->lane = NULL;
    thread->last_end = lane->last_time = execution->end;
    lane->open = NO_INDEX;
}

// A task that exits writes no switch-out record, so its exit record ends the execution. Returns whether it
// did.
static bool close_at_exit(Pairing *pairing, Lane *lane)
{
    const Execution *execution = execution_at(pairing, lane->open);
    uint64_t exit_time = state_of(pairing, execution->thread)->exit_time;
    if (exit_time > execution->start)
        close_execution(pairing, lane, exit_time, BOUND_INFERRED);
    return lane->open == NO_INDEX;
}

// Ends the lane's open execution, if any, whose switch-out record is missing.
static void close_before(Pairing *pairing, Lane *lane, uint64_t time)
{
    if (lane && lane->open != NO_INDEX && !close_at_exit(pairing, lane))
        close_execution(pairing, lane, time == NO_TIME ? time : time - 1, BOUND_INFERRED);
}

static void open_execution(Pairing *pairing, Lane *lane, const Switch *record, uint32_t thread,
                           uint64_t start, Bound bound)
{
    Execution execution = {
        .start = start,
        .end = END_OF_TIME,
        .thread = thread,
        .pid = record->pid,
        .cpu = record->cpu,
        .start_bound = start == NO_TIME ? BOUND_UNKNOWN : bound,
        .end_bound = BOUND_UNKNOWN,
    };
    lane->open = pairing->executions.count;
    state_of(pairing, thread)->lane = lane;
    APPEND(&pairing->executions, Execution, execution);
}

static bool is_running(const Pairing *pairing, const Lane *lane, uint32_t thread)
{
    return lane->open != NO_INDEX && execution_at(pairing, lane->open)->thread == thread;
}

static void switch_in(Pairing *pairing, Lane *lane, const Switch *record, uint32_t thread)
{
    Bound bound = record->kind == SWITCH_IN ? BOUND_RECORDED : BOUND_INFERRED;
    if (is_running(pairing, lane, thread)) {
        Execution *execution = execution_at(pairing, lane->open);
        if (record->kind == SWITCH_TRACE_START)
            return;
        // Tracing starts while the task is being switched in, just before its switch-in record.
        if (execution->start_bound != BOUND_RECORDED) {
            execution->start = record->time;
            execution->start_bound = BOUND_RECORDED;
            return;
        }
    }

    close_before(pairing, lane, record->time);
    close_before(pairing, state_of(pairing, thread)->lane, record->time);
    open_execution(pairing, lane, record, thread, record->time, bound);
}

// One task was switched in and another is now switched out, and nothing tells when they changed places.
// Unless either is the idle task, the time between gets no owner: a guess would put one thread's calls on the
// other's stack.
static void close_for_other_task(Pairing *pairing, Lane *lane, const Switch *record)
{
    if (lane->open == NO_INDEX || close_at_exit(pairing, lane))
        return;

    Execution execution = *execution_at(pairing, lane->open);
    if (record->tid == 0) {
        close_before(pairing, lane, record->time);
        return;
    }

    close_execution(pairing, lane, execution.start, BOUND_INFERRED);
    if (schedule_thread(pairing->schedule, execution.thread)->tid == 0 || record->time - execution.start < 2)
        return;

    Execution doubt = {
        .start = execution.start + 1,
        .end = record->time - 1,
        .thread = NO_INDEX,
        .stream = NO_INDEX,
        .pid = NO_ID,
        .cpu = record->cpu,
        .start_bound = BOUND_INFERRED,
        .end_bound = BOUND_INFERRED,
    };
    APPEND(&pairing->executions, Execution, doubt);
    lane->last_time = doubt.end;
}

// Opens an execution whose switch-in record is missing. It starts as early as the other records allow.
static void open_without_record(Pairing *pairing, Lane *lane, const Switch *record, uint32_t thread)
{
    close_for_other_task(pairing, lane, record);
    Lane *elsewhere = state_of(pairing, thread)->lane;
    if (elsewhere)
        close_before(pairing, elsewhere, lane->last_time == NO_TIME ? record->time : lane->last_time + 1);

    uint64_t after = MAX(lane->last_time, state_of(pairing, thread)->last_end);
    uint64_t start = after < record->time && after != NO_TIME ? after + 1 : after;
    open_execution(pairing, lane, record, thread, start, BOUND_INFERRED);
}

static void switch_out(Pairing *pairing, Lane *lane, const Switch *record)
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
            switch_out(pairing, lane, record);
        else
            close_before(pairing, lane, record->time);
        lane->last_time = record->time;
        return;
    }

    uint32_t thread = schedule_add_thread(pairing->schedule, record->pid, record->tid, record->cpu);
    if (!leaves) {
        switch_in(pairing, lane, record, thread);
        return;
    }
    if (!is_running(pairing, lane, thread))
        open_without_record(pairing, lane, record, thread);
    switch_out(pairing, lane, record);
}

void switch_pairing_add_executions(Schedule *schedule, const Recording *recording)
{
    g_autoptr(GPtrArray) lanes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(IndexMap) lane_indexes = index_map_new();
    g_autoptr(GArray) thread_states = g_array_new(false, true, sizeof(ThreadState));
    Pairing pairing = {.schedule = schedule,
                       .executions = appender_start(schedule->executions),
                       .lanes = lanes,
                       .lane_indexes = lane_indexes,
                       .thread_states = thread_states,
                       .changes = recording->changes};

    for (size_t i = 0; i < recording->switches->len; i++) {
        const Switch *record = &g_array_index(recording->switches, Switch, i);
        note_exits_until(&pairing, record->time);
        apply(&pairing, record);
    }

    note_exits_until(&pairing, END_OF_TIME);
    for (uint32_t thread = 0; thread < thread_states->len; thread++)
        if (state_of(&pairing, thread)->lane)
            close_at_exit(&pairing, state_of(&pairing, thread)->lane);
    appender_finish(&pairing.executions);
}
