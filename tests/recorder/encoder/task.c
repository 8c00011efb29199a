#include "tests/recorder/encoder/task.h"

#include "tests/recorder/encoder/options.h"
#include "tests/recorder/encoder/output.h"

Task *task_new(int32_t pid, int32_t tid, uint32_t copy, Cursor cursor)
{
    Task *task = g_new(Task, 1);
    *task = (Task){.now = {.pid = pid, .tid = tid}, .copy = copy, .cursor = cursor, .stack = stack_new(tid)};
    if (options.trace == TRACE_THREAD)
        task->tracer = tracer_new(tid, -1);
    if (options.details)
        task->addresses = output_open("addresses-%d.bin", tid);
    return task;
}

static void set_in_gap(Task *task, bool in_gap)
{
    task->gaps += in_gap && !task->in_gap;
    task->in_gap = in_gap;
}

static void execute(Task *task, const Instruction *first, uint32_t count)
{
    if (!count)
        return;
    bool is_lost = task->tracer && !tracer_run(task->tracer, first, count, task->copy, task->now.time);
    task->now.time += count;
    set_in_gap(task, is_lost);
    if (is_lost) {
        task->lost += count;
        return;
    }
    for (uint32_t i = 0; task->addresses && i < count; i++)
        fwrite(&(uint64_t){instruction_address(&first[i], task->copy)}, sizeof(uint64_t), 1, task->addresses);
    task->stack.context->instructions += count;
    task->instructions += count;
}

static void take_branch(Task *task, const Instruction *branch, uint64_t slot, const Instruction *target)
{
    uint64_t from = instruction_address(branch, task->copy), to = instruction_address(target, task->copy);
    uint64_t next = from + branch->length;
    TakenBranch taken = {from, to, task->stack.context, task->instructions};
    Progress progress = {task->now.time, task->instructions};
    if (task->tracer) {
        tracer_branch(task->tracer, branch->class, next, to);
        // A loss that an interrupt ends at once costs no instruction, but is a gap to every decoder.
        if (!tracer_is_tracing(task->tracer))
            set_in_gap(task, true);
    }

    if (branch->class == CLASS_CALL || branch->class == CLASS_INDIRECT_CALL)
        stack_call(&task->stack, slot, next, target, progress);
    else if (branch->class == CLASS_RETURN)
        stack_return(&task->stack, slot, target, to, progress);
    else if (branch->class == CLASS_INDIRECT_JUMP)
        stack_drop_dead_frames(&task->stack, task->cursor);
    stack_go_to(&task->stack, target);

    bool fell_through = branch->class == CLASS_PLAIN || (branch->class == CLASS_CONDITIONAL && to == next);
    if (options.samples != SAMPLES_NONE && !fell_through)
        sampler_branch(&task->sampler, taken, &task->stack, task->now);
}

static void interrupt_before(Task *task, const Instruction *instruction)
{
    if (task->tracer)
        tracer_interrupt(task->tracer, instruction_address(instruction, task->copy));
}

// Where the thread was to go on when the signal handler came that starts at `ahead`; NULL if nothing tells.
static const Instruction *find_resumption(Cursor ahead)
{
    for (int depth = 0; ahead.step.kind != STEP_END; cursor_advance(&ahead)) {
        if (ahead.step.kind == STEP_CODE && depth == 0)
            return ahead.step.first;
        if (ahead.step.kind == STEP_EVENT) {
            LogEvent event = step_event(&ahead.step);
            depth += (event.kind == EVENT_SIGNAL) - (event.kind == EVENT_SIGNAL_RETURN);
            if (depth == 0 && event.kind == EVENT_SIGNAL_RETURN && event.value)
                return run_instruction_at(event.value);
        }
    }
    return NULL;
}

// A signal or the end of the process follows the step. If nothing shows where its last instruction led,
// that one is left out.
static void run_interrupted_step(Task *task, const Step *step)
{
    const Instruction *next = step->is_cut ? NULL : find_resumption(task->cursor);
    uint32_t count = step->is_cut || next ? step->count : step->count - 1;
    execute(task, step->first, count);
    if (next)
        take_branch(task, &step->first[count - 1], step->slot, next);
    interrupt_before(task, next ? next : &step->first[count]);
}

// Returns whether the thread is still in user mode.
static bool run_step(Task *task)
{
    Step step = task->cursor.step;
    cursor_advance(&task->cursor);
    if (step_last_class(&step) == CLASS_SYSCALL) {
        execute(task, step.first, step.count);
        if (task->tracer)
            tracer_branch(task->tracer, CLASS_SYSCALL, 0, 0);
        return false;
    }
    if (task->cursor.step.kind != STEP_CODE) {
        run_interrupted_step(task, &step);
        return false;
    }
    execute(task, step.first, step.count);
    if (step.count)
        take_branch(task, &step.first[step.count - 1], step.slot, task->cursor.step.first);
    return true;
}

void task_run_user_code(Task *task, uint64_t deadline)
{
    Step *step = &task->cursor.step;
    stack_go_to(&task->stack, step->first);
    if (task->tracer)
        tracer_enter_user(task->tracer, instruction_address(step->first, task->copy), task->now.time);
    while (task->now.time + step->count <= deadline)
        if (!run_step(task))
            return;
    uint32_t count = (uint32_t)(deadline - task->now.time);
    execute(task, step->first, count);
    step->first += count;
    step->count -= count;
    interrupt_before(task, step->first);
}
