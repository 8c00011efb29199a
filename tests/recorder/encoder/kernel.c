#include "tests/recorder/encoder/kernel.h"

#include "tests/recorder/encoder/clock.h"
#include "tests/recorder/encoder/options.h"
#include "tests/recorder/encoder/output.h"
#include "tests/recorder/encoder/sideband.h"

#include <string.h>

#define FIRST_PID 4000
#define IDS_PER_COPY 100
#define SYSCALL_TICKS 200
#define RECORD_TICKS 1000 // before and after a record, so that MTC packets tell it from user code
#define STAGGER_TICKS 3000

typedef struct {
    int32_t last_id, replays;
    GHashTable *wakeup_times;
} Copy;

static GPtrArray *tasks;
static Copy *copies;

static Task *task_at(guint index)
{
    return tasks->pdata[index];
}

void kernel_boot(void)
{
    tasks = g_ptr_array_new();
    copies = g_new(Copy, (size_t)options.processes);
    for (int32_t i = 0; i < options.processes; i++) {
        int32_t pid = FIRST_PID + i * IDS_PER_COPY;
        copies[i] = (Copy){pid, 1, g_hash_table_new(NULL, NULL)};
        Task *task = task_new(pid, pid, (uint32_t)i, run_thread(0));
        task->ready_time = CLOCK_START + (uint64_t)i * STAGGER_TICKS;
        g_ptr_array_add(tasks, task);
    }
}

Task *kernel_next_task(void)
{
    Task *next = NULL;
    for (guint i = 0; i < tasks->len; i++) {
        Task *task = task_at(i);
        if ((task->state == TASK_READY || task->state == TASK_DYING) &&
            (!next || task->ready_time < next->ready_time))
            next = task;
    }
    return next;
}

// The origin of a record that the task writes in the midst of some work in the kernel.
static Origin record_origin(Task *task)
{
    Origin origin = task->now;
    origin.time += RECORD_TICKS;
    task->now.time = origin.time + RECORD_TICKS;
    return origin;
}

static void start_task(Task *parent, const LogEvent *event)
{
    int32_t tid = ++copies[parent->copy].last_id;
    Task *child = task_new(event->kind == EVENT_FORK ? tid : parent->now.pid, tid, parent->copy,
                           run_thread(event->value));
    if (event->kind == EVENT_FORK)
        stack_inherit(&child->stack, &parent->stack);
    sideband_fork(record_origin(parent), child->now.pid, child->now.tid);
    memcpy(child->name, parent->name, sizeof child->name);
    child->ready_time = parent->now.time;
    g_ptr_array_add(tasks, child);
}

static void rename_task(Task *task, const LogEvent *event)
{
    memcpy(task->name, event->name, sizeof task->name);
    sideband_name(record_origin(task), task->name, event->kind == EVENT_EXEC);
}

static void make_ready(Task *task, TaskState state, uint64_t time)
{
    task->state = state;
    task->ready_time = MAX(time, task->ready_time);
}

static void wake(const Task *waker, uint64_t wakeup)
{
    g_hash_table_insert(copies[waker->copy].wakeup_times, GSIZE_TO_POINTER(wakeup),
                        GSIZE_TO_POINTER(waker->now.time));
    for (guint i = 0; i < tasks->len; i++) {
        Task *task = task_at(i);
        if (task->state == TASK_WAITING && task->copy == waker->copy && task->awaited == wakeup)
            make_ready(task, TASK_READY, waker->now.time);
    }
}

// The waker may have been simulated already, up to any time. Returns whether the task goes on running.
static bool wait_for(Task *task, uint64_t wakeup)
{
    uint64_t time =
        GPOINTER_TO_SIZE(g_hash_table_lookup(copies[task->copy].wakeup_times, GSIZE_TO_POINTER(wakeup)));
    task->awaited = wakeup;
    task->ready_time = time;
    if (wakeup && !time)
        task->state = TASK_WAITING;
    return task->state == TASK_READY && time <= task->now.time;
}

static void release_lingering_threads(int32_t pid)
{
    uint64_t end = 0;
    for (guint i = 0; i < tasks->len; i++) {
        const Task *task = task_at(i);
        if (task->now.pid != pid)
            continue;
        if (task->state == TASK_READY || task->state == TASK_WAITING)
            return;
        end = MAX(end, task->now.time);
    }
    for (guint i = 0; i < tasks->len; i++)
        if (task_at(i)->now.pid == pid && task_at(i)->state == TASK_LINGERING)
            make_ready(task_at(i), TASK_DYING, end);
}

static void exit_thread(Task *task)
{
    task->now.time += RECORD_TICKS;
    sideband_exit(task->now);
    task->state = TASK_GONE;
    release_lingering_threads(task->now.pid);
}

static void replay(Task *task)
{
    copies[task->copy].replays++;
    g_hash_table_remove_all(copies[task->copy].wakeup_times);
    task->cursor = run_thread(0);
    task->state = TASK_READY;
}

// The process ended, which in simulated time it does once all its threads have come to their ends.
static void end_of_log(Task *task)
{
    if (task->state == TASK_READY) {
        task->state = TASK_LINGERING;
        release_lingering_threads(task->now.pid);
    }
    if (task->state != TASK_DYING || task->ready_time > task->now.time)
        return;
    if (task->now.tid == FIRST_PID + (int32_t)task->copy * IDS_PER_COPY &&
        copies[task->copy].replays < options.replays)
        replay(task);
    else
        exit_thread(task);
}

// Returns whether the task goes on running.
static bool handle_event(Task *task, LogEvent event)
{
    switch ((LogEventKind)event.kind) {
    case EVENT_EXEC:
        stack_abandon(&task->stack);
        sampler_clear(&task->sampler);
        rename_task(task, &event);
        break;
    case EVENT_RENAME:
        rename_task(task, &event);
        break;
    case EVENT_MAP:
        sideband_map(record_origin(task), run_mapping(event.value), task->copy);
        break;
    case EVENT_THREAD:
    case EVENT_FORK:
        start_task(task, &event);
        break;
    case EVENT_SIGNAL:
        stack_enter_signal(&task->stack);
        sampler_clear(&task->sampler);
        break;
    case EVENT_SIGNAL_RETURN:
        stack_leave_signal(&task->stack);
        sampler_clear(&task->sampler);
        break;
    case EVENT_SLEEP:
        task->ready_time = task->now.time + clock_duration_ticks(event.value);
        return false;
    case EVENT_WAKE:
        wake(task, event.value);
        break;
    case EVENT_WAIT:
        return wait_for(task, event.value);
    case EVENT_EXIT:
        exit_thread(task);
        return false;
    }
    return true;
}

static uint64_t next_interrupt(const Task *task, uint64_t deadline)
{
    uint64_t time =
        options.interrupt_period ? task->now.time + options_vary(options.interrupt_period) : deadline;
    return MIN(time, deadline);
}

bool kernel_run_task(Task *task)
{
    uint64_t deadline = task->now.time + options_vary(options.time_slice);
    for (;;) {
        Step step = task->cursor.step;
        if (step.kind == STEP_END) {
            end_of_log(task);
            return false;
        }
        if (step.kind == STEP_EVENT) {
            cursor_advance(&task->cursor);
            if (!handle_event(task, step_event(&step)))
                return false;
        } else if (task->now.time >= deadline) {
            return true;
        } else {
            task_run_user_code(task, next_interrupt(task, deadline));
            task->now.time += SYSCALL_TICKS;
        }
    }
}

void kernel_shut_down(void)
{
    FILE *file = output_open("threads.jsonl");
    for (guint i = 0; i < tasks->len; i++) {
        const Task *task = task_at(i);
        g_assert(task->state == TASK_GONE);
        fprintf(file, "[%d, %d, \"%s\", %lu, %lu, %lu, %lu, %lu]\n", task->now.pid, task->now.tid, task->name,
                task->executions, task->instructions, task->sampler.samples, task->lost, task->gaps);
        output_close(task->addresses);
        if (options.trace == TRACE_THREAD)
            tracer_free(task->tracer);
    }
    output_close(file);
}
