#include "model/calls/waiting_tasks.h"

enum {
    MAX_GROUPS = 1024
};

// The tasks that wait under one stack.
typedef struct {
    GBytes *key;
    Task *stack;      // a copy without calls
    uint64_t count;   // at most so many wait
    GPtrArray *tasks; // Task: those of them that have not been mixed up with others
} Group;

struct WaitingTasks {
    TaskOutput *output;
    uint64_t clock_error;
    GPtrArray *running; // Task: those that are parked only after the start of the latest stint
    GPtrArray *groups;  // Group
    GHashTable *by_key;
};

WaitingTasks *waiting_tasks_new(uint64_t clock_error, TaskOutput *output)
{
    WaitingTasks *waiting = g_new(WaitingTasks, 1);
    *waiting = (WaitingTasks){.output = output,
                              .clock_error = clock_error,
                              .running = g_ptr_array_new(),
                              .groups = g_ptr_array_new(),
                              .by_key = g_hash_table_new(g_bytes_hash, g_bytes_equal)};
    return waiting;
}

static void end_tasks(GPtrArray *tasks, unsigned cause, TaskOutput *output)
{
    for (guint i = 0; i < tasks->len; i++)
        task_end(tasks->pdata[i], cause, output);
    g_ptr_array_set_size(tasks, 0);
}

static void remove_group(WaitingTasks *waiting, Group *group, unsigned cause)
{
    g_hash_table_remove(waiting->by_key, group->key);
    g_ptr_array_remove(waiting->groups, group);

    end_tasks(group->tasks, cause, waiting->output);
    task_end(group->stack, cause, waiting->output);
    g_ptr_array_unref(group->tasks);
    g_bytes_unref(group->key);
    g_free(group);
}

void waiting_tasks_free(WaitingTasks *waiting, unsigned cause)
{
    if (!waiting)
        return;

    while (waiting->groups->len > 0)
        remove_group(waiting, waiting->groups->pdata[0], cause);
    end_tasks(waiting->running, cause, waiting->output);

    g_ptr_array_unref(waiting->running);
    g_ptr_array_unref(waiting->groups);
    g_hash_table_unref(waiting->by_key);
    g_free(waiting);
}

void waiting_tasks_add(WaitingTasks *waiting, Task *task)
{
    g_ptr_array_add(waiting->running, task);
}

bool waiting_tasks_are_too_many(const WaitingTasks *waiting)
{
    return waiting->groups->len > MAX_GROUPS;
}

static void join_group(WaitingTasks *waiting, Task *task)
{
    g_autoptr(GBytes) key = task_stack_key(task);
    Group *group = g_hash_table_lookup(waiting->by_key, key);
    if (!group) {
        group = g_new(Group, 1);
        *group = (Group){.key = g_bytes_ref(key), .stack = task_copy_stack(task), .tasks = g_ptr_array_new()};
        g_ptr_array_add(waiting->groups, group);
        g_hash_table_insert(waiting->by_key, group->key, group);
    }

    group->count++;
    g_ptr_array_add(group->tasks, task);
}

static void admit_parked(WaitingTasks *waiting, uint64_t time)
{
    guint kept = 0;
    for (guint i = 0; i < waiting->running->len; i++) {
        Task *task = waiting->running->pdata[i];
        if (task_parked_at(task) <= time + waiting->clock_error)
            join_group(waiting, task);
        else
            waiting->running->pdata[kept++] = task;
    }
    g_ptr_array_set_size(waiting->running, (int)kept);
}

// The groups that fit the stint best.
static GPtrArray *find_candidates(const WaitingTasks *waiting, const Stint *stint)
{
    GPtrArray *candidates = g_ptr_array_new();
    TaskFit best = FIT_FUNCTION;
    for (guint i = 0; i < waiting->groups->len; i++) {
        Group *group = waiting->groups->pdata[i];
        TaskFit fit = task_fit(group->stack, stint);
        if (fit > best)
            g_ptr_array_set_size(candidates, 0);
        best = MAX(best, fit);
        if (fit == best)
            g_ptr_array_add(candidates, group);
    }
    return candidates;
}

Task *waiting_tasks_take(WaitingTasks *waiting, const Stint *stint)
{
    admit_parked(waiting, stint->start.time);
    g_autoptr(GPtrArray) candidates = find_candidates(waiting, stint);

    Task *task = NULL;
    for (guint i = 0; i < candidates->len; i++) {
        Group *group = candidates->pdata[i];
        if (candidates->len == 1 && group->count == 1 && group->tasks->len == 1)
            task = g_ptr_array_steal_index(group->tasks, 0);
        task_note_landing(group->stack, stint, waiting->output);
        end_tasks(group->tasks, BREAK_TASK_UNKNOWN, waiting->output);
    }

    // If the stacks differ, it is not even known which group has one task less.
    if (candidates->len != 1)
        return task_new();

    Group *sole = candidates->pdata[0];
    if (!task)
        task = task_copy_stack(sole->stack);
    sole->count--;
    if (sole->count == 0)
        remove_group(waiting, sole, BREAK_TASK_UNKNOWN);
    return task;
}
