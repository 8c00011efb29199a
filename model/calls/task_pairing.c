#include "model/calls/task_pairing.h"

#include "model/calls/clock.h"
#include "model/calls/stack_loads.h"
#include "model/calls/waiting_tasks.h"
#include "model/pt/span_find.h"
#include "model/pt/stack_index.h"

#define ID_OF_DECISION (UINT64_C(1) << 63)

enum {
    CYCLE_CLOCK_ERROR_NS = 1000 // CYC packets come only with other packets
};

// What happened at one time, on any thread: a stint began, or else a gap.
typedef struct {
    uint64_t time;
    Stint stint;
    GapCause cause;
} Happening;

struct TaskPairing {
    Session *session;
    TaskOutput *output;
    GHashTable *seen_from_birth; // a set of threads
    bool tasks_move;
    bool has_all_tasks;  // every task that waits in the process has been kept
    uint64_t known_from; // before this time, some threads ran untraced

    StackLoads *loads;     // may be NULL
    GTree *parked;         // Task, by ParkingId
    WaitingTasks *waiting; // NULL unless tasks are known by their stacks
    GArray *queue;         // Happening; NULL if each thread's stints can be taken as they come
};

static bool has_switch(const Session *session, uint32_t thread, bool must_be_foreign)
{
    const StackIndex *index = session->trace->stack_indexes[thread];
    for (DecisionId id = 1; index && id <= index->decisions->len; id++) {
        const TaskSwitch *task_switch = task_switch_at(index->decisions, id);
        if (must_be_foreign ? task_switch->is_foreign : task_switch->parks)
            return true;
    }
    return false;
}

bool thread_parks_tasks(const Session *session, uint32_t thread)
{
    return has_switch(session, thread, false);
}

// The trace has the thread's birth, or else begins at the entry of a function, as a program does.
static bool is_seen_from_birth(Session *session, uint32_t index)
{
    const Thread *thread = schedule_thread(session->schedule, index);
    const SoftwareFacts *software = session->recording->software;
    if (thread->birth_time != NO_TIME && !(software && software->lacks_start))
        return !holes_miss_execution(session, g_array_index(thread->executions, uint32_t, 0));

    g_autoptr(HeldSpan) first = span_first_of_thread(session, index, NULL);
    return first && first->runs[0].entered;
}

static bool selects_whole_processes(const Selection *selection)
{
    g_autoptr(Selection) rest = selection_copy(selection);
    g_array_set_size(rest->pids, 0);
    g_ptr_array_set_size(rest->contexts, 0);
    g_clear_pointer(&rest->event, g_free);
    return selection_is_everything(rest);
}

static int by_id(const void *a, const void *b)
{
    return sorted_compare(GPOINTER_TO_SIZE(a), GPOINTER_TO_SIZE(b));
}

TaskPairing *task_pairing_new(Session *session, const Selection *selection, int32_t pid, TaskOutput *output)
{
    TaskPairing *pairing = g_new(TaskPairing, 1);
    *pairing = (TaskPairing){.session = session,
                             .output = output,
                             .seen_from_birth = g_hash_table_new(NULL, NULL),
                             .loads = stack_loads_new(session, pid),
                             .parked = g_tree_new(by_id)};

    unsigned parking_threads = 0;
    bool has_foreign = false, is_all_seen = true;
    for (uint32_t i = 0; i < session->schedule->threads->len; i++) {
        const Thread *thread = schedule_thread(session->schedule, i);
        if (thread->pid != pid || thread->executions->len == 0)
            continue;

        parking_threads += thread_parks_tasks(session, i);
        has_foreign = has_foreign || has_switch(session, i, true);
        if (is_seen_from_birth(session, i)) {
            g_hash_table_add(pairing->seen_from_birth, GUINT_TO_POINTER(i));
        } else {
            uint32_t first = g_array_index(thread->executions, uint32_t, 0);
            pairing->known_from =
                MAX(pairing->known_from, schedule_execution(session->schedule, first)->start);
            is_all_seen = false;
        }
    }

    // Tasks move if any thread resumes a task that it has not parked.
    pairing->tasks_move = has_foreign && parking_threads > 1;
    CallClock clock = call_clock(session);
    pairing->has_all_tasks = is_all_seen && selects_whole_processes(selection);
    if (pairing->tasks_move && !pairing->loads && pairing->has_all_tasks && clock.timing >= TIMING_TICKS)
        pairing->waiting = waiting_tasks_new(MAX(clock.tick, CYCLE_CLOCK_ERROR_NS), output);
    if (pairing->waiting || (pairing->loads && parking_threads > 1))
        pairing->queue = g_array_new(false, false, sizeof(Happening));
    return pairing;
}

bool task_pairing_has_seen_tasks(const TaskPairing *pairing, uint32_t thread)
{
    return pairing->tasks_move ||
           (pairing->loads && g_hash_table_contains(pairing->seen_from_birth, GUINT_TO_POINTER(thread)));
}

JumpTarget task_pairing_jump_target(const TaskPairing *pairing, uint32_t thread, uint64_t since,
                                    uint64_t time)
{
    if (pairing->loads)
        return stack_loads_resume_other(pairing->loads, thread, since, time) ? JUMP_TO_OTHER_TASK
                                                                             : JUMP_WITHIN_TASK;
    return pairing->tasks_move ? JUMP_IN_DOUBT : JUMP_WITHIN_TASK;
}

static const TaskSwitch *switch_of(const TaskPairing *pairing, const Stint *stint, DecisionId id)
{
    return task_switch_at(pairing->session->trace->stack_indexes[stint->thread]->decisions, id);
}

static ParkingId id_of_decision(const TaskPairing *pairing, uint32_t thread, DecisionId id)
{
    if (id == NO_DECISION || pairing->tasks_move ||
        !g_hash_table_contains(pairing->seen_from_birth, GUINT_TO_POINTER(thread)))
        return NO_PARKING;
    return ID_OF_DECISION | (uint64_t)thread << 32 | id;
}

ParkingId task_pairing_resumed(const TaskPairing *pairing, const Stint *stint, uint64_t since, DecisionId id)
{
    ParkingId parking = NO_PARKING;
    if (pairing->loads)
        parking = stack_loads_resumed(pairing->loads, stint->thread, since, stint->start.time);
    if (parking == NO_PARKING)
        parking = id_of_decision(pairing, stint->thread, switch_of(pairing, stint, id)->resumes);
    return parking;
}

ParkingId task_pairing_parking(const TaskPairing *pairing, const Stint *stint, DecisionId id)
{
    guint scheduler = stint_scheduler_frame(stint);
    uint64_t time = stint->end.time;
    if (scheduler > 0)
        time = g_array_index(stint->frames, TaskFrame, scheduler).open.call.start;

    ParkingId parking = NO_PARKING;
    if (pairing->loads && time >= pairing->known_from)
        parking = stack_loads_parking(pairing->loads, stint->thread, stint->start.time, time);
    if (parking == NO_PARKING && id != NO_DECISION && switch_of(pairing, stint, id)->is_resumed)
        parking = id_of_decision(pairing, stint->thread, id);
    return parking;
}

static void lose_task(TaskPairing *pairing, Task *task)
{
    task_end(task, BREAK_TASK_UNKNOWN, pairing->output);
    pairing->has_all_tasks = false;
}

static Task *take_parked(TaskPairing *pairing, const void *parking)
{
    Task *task = g_tree_lookup(pairing->parked, parking);
    g_tree_remove(pairing->parked, parking);
    return task;
}

// The task of the parking that the stint names, or NULL.
static Task *take_named_task(TaskPairing *pairing, const Stint *stint)
{
    const Task *task = g_tree_lookup(pairing->parked, GSIZE_TO_POINTER(stint->resumes));
    if (!task || task_fit(task, stint) == FIT_NONE)
        return NULL;
    return take_parked(pairing, GSIZE_TO_POINTER(stint->resumes));
}

// Go's collector moves the stacks of goroutines that wait. Such a task is still known if no other fits.
static Task *take_moved_task(TaskPairing *pairing, const Stint *stint)
{
    GTreeNode *found = NULL;
    for (GTreeNode *node = g_tree_node_first(pairing->parked); node; node = g_tree_node_next(node)) {
        const Task *task = g_tree_node_value(node);
        if (task_parked_at(task) > stint->start.time || task_fit(task, stint) != FIT_RETURN)
            continue;
        if (found)
            return task_new();
        found = node;
    }
    return found ? take_parked(pairing, g_tree_node_key(found)) : task_new();
}

// Looks for the task by its stack. If that fails, the result is a task without calls.
static Task *search_task(TaskPairing *pairing, const Stint *stint)
{
    if (stint->landing != NO_PLACE && pairing->waiting)
        return waiting_tasks_take(pairing->waiting, stint);
    if (stint->landing != NO_PLACE && pairing->loads && pairing->has_all_tasks)
        return take_moved_task(pairing, stint);
    return task_new();
}

static void end_parked(TaskPairing *pairing, unsigned cause)
{
    for (GTreeNode *node = g_tree_node_first(pairing->parked); node; node = g_tree_node_next(node))
        task_end(g_tree_node_value(node), cause, pairing->output);
    g_tree_remove_all(pairing->parked);
}

static void stop_searching(TaskPairing *pairing, unsigned cause)
{
    waiting_tasks_free(g_steal_pointer(&pairing->waiting), cause);
}

static void take_stint(TaskPairing *pairing, const Stint *stint)
{
    Task *task = take_named_task(pairing, stint);
    bool is_local = task && stint->is_known_to_first_pass;
    if (!task)
        task = search_task(pairing, stint);

    if (!task_run(task, stint, is_local, pairing->output))
        task_end(task, BREAK_EDGE, pairing->output);
    else if (pairing->waiting)
        waiting_tasks_add(pairing->waiting, task);
    else if (stint->parking != NO_PARKING &&
             !g_tree_lookup(pairing->parked, GSIZE_TO_POINTER(stint->parking)))
        g_tree_insert(pairing->parked, GSIZE_TO_POINTER(stint->parking), task);
    else
        lose_task(pairing, task);

    if (pairing->waiting && waiting_tasks_are_too_many(pairing->waiting))
        stop_searching(pairing, BREAK_TASK_UNKNOWN);
    g_array_unref(stint->frames);
    if (stint->unwindings)
        g_array_unref(stint->unwindings);
}

static void take_happening(TaskPairing *pairing, const Happening *happening)
{
    if (happening->stint.frames) {
        take_stint(pairing, &happening->stint);
        return;
    }

    pairing->has_all_tasks = false;
    stop_searching(pairing, happening->cause);

    // Stack pointers are lost only with the trace around them.
    if (pairing->loads && gap_may_be_long(happening->cause))
        end_parked(pairing, happening->cause);
}

static void add_happening(TaskPairing *pairing, const Happening *happening)
{
    if (pairing->queue)
        g_array_append_vals(pairing->queue, happening, 1);
    else
        take_happening(pairing, happening);
}

void task_pairing_add(TaskPairing *pairing, const Stint *stint)
{
    add_happening(pairing, &(Happening){.time = stint->start.time, .stint = *stint});
}

void task_pairing_add_gap(TaskPairing *pairing, uint64_t time, GapCause cause)
{
    add_happening(pairing, &(Happening){.time = time, .cause = cause});
}

static int by_time(const void *a, const void *b)
{
    return sorted_compare(((const Happening *)a)->time, ((const Happening *)b)->time);
}

void task_pairing_finish(TaskPairing *pairing)
{
    if (!pairing)
        return;

    if (pairing->queue) {
        g_array_sort(pairing->queue, by_time); // which is stable
        for (guint i = 0; i < pairing->queue->len; i++)
            take_happening(pairing, &g_array_index(pairing->queue, Happening, i));
        g_array_unref(pairing->queue);
    }
    stop_searching(pairing, BREAK_NEVER_RESUMED);
    end_parked(pairing, BREAK_NEVER_RESUMED);

    g_tree_unref(pairing->parked);
    stack_loads_free(pairing->loads);
    g_hash_table_unref(pairing->seen_from_birth);
    g_free(pairing);
}
