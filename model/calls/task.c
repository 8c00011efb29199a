#include "model/calls/task.h"

#define NOT_FOUND G_MAXUINT

struct Task {
    GArray *frames; // TaskFrame, outermost first

    // Of its latest stint.
    uint32_t thread;
    uint64_t start;
    CallBoundary end;
    bool ends_in_switch;
    guint scheduler; // the index of the scheduler's first frame, or 0
};

static TaskFrame *frame_at(const Task *task, guint index)
{
    return &g_array_index(task->frames, TaskFrame, index);
}

Task *task_new(void)
{
    Task *task = g_new(Task, 1);
    *task = (Task){.frames = g_array_new(false, false, sizeof(TaskFrame))};
    return task;
}

Task *task_copy_stack(const Task *task)
{
    Task *copy = g_memdup2(task, sizeof *task);
    copy->frames = g_array_copy(task->frames);
    for (guint i = 0; i < copy->frames->len; i++)
        frame_at(copy, i)->open.tag = NULL;
    return copy;
}

// Adds the time that the recorder took from the call in the task's latest stint, up to `time`.
static void count_recorder(const Task *task, Call *call, uint64_t time, const TaskOutput *output)
{
    call->in_recorder +=
        session_time_in_recorder(output->session, task->thread, MAX(call->start, task->start), time);
}

static void end_top(Task *task, const CallBoundary *end, CallEnding ending, unsigned cause,
                    TaskOutput *output)
{
    TaskFrame *frame = frame_at(task, task->frames->len - 1);
    if (frame->open.tag) {
        open_call_measure(&frame->open, end, ending);
        count_recorder(task, &frame->open.call, end->time, output);
        if (!frame->has_last)
            frame->open.call.to = end->last;
        output->report(output->data, frame->open.tag, &frame->open.call, cause);
    }
    g_array_set_size(task->frames, task->frames->len - 1);
}

// Where the task stopped running, given that the frames from `scheduler` on are not its own.
static CallBoundary parking_point(const Task *task, guint scheduler)
{
    if (scheduler == 0)
        return task->end;

    const OpenCall *open = &frame_at(task, scheduler)->open;
    CallBoundary point = {.last = open->call.from,
                          .time = open->call.start,
                          .instructions = open->instructions_before,
                          .off_cpu = open->off_cpu_before,
                          .gaps = open->gaps_before};
    point.last.step -= point.last.step > 0;
    return point;
}

// Ends the frames of the switch itself, which are all but the first `kept`. `landing` may be NO_PLACE.
static void end_switch_frames(Task *task, guint kept, Place landing, TaskOutput *output)
{
    while (task->frames->len > kept) {
        const TaskFrame *frame = frame_at(task, task->frames->len - 1);
        CallEnding ending = CALL_JUMPED_OUT;
        if (!task->ends_in_switch)
            ending = CALL_UNSEEN;
        else if (landing != NO_PLACE && frame->return_address == landing)
            ending = CALL_RETURNED;
        end_top(task, &task->end, ending, BREAK_EDGE, output);
    }
    task->scheduler = 0;
}

static void break_off(Task *task, unsigned cause, TaskOutput *output)
{
    CallBoundary end = task->end;
    if (task->scheduler > 0 &&
        g_hash_table_contains(output->scheduler_calls,
                              GSIZE_TO_POINTER(frame_at(task, task->scheduler)->return_address))) {
        end = parking_point(task, task->scheduler);
        end_switch_frames(task, task->scheduler, NO_PLACE, output);
    }

    while (task->frames->len > 0)
        end_top(task, &end, CALL_UNSEEN, cause, output);
    task->scheduler = 0;
}

void task_end(Task *task, unsigned cause, TaskOutput *output)
{
    if (!task)
        return;
    break_off(task, task->ends_in_switch ? cause : BREAK_EDGE, output);
    g_array_unref(task->frames);
    g_free(task);
}

// A scheduler's frames differ with the way in which it found the next task, and tell nothing of this one.
GBytes *task_stack_key(const Task *task)
{
    guint count = task->scheduler > 0 ? task->scheduler : task->frames->len;
    Place *places = g_new(Place, 2 * (size_t)count);
    for (size_t i = 0; i < count; i++) {
        places[2 * i] = frame_at(task, (guint)i)->function;
        places[2 * i + 1] = frame_at(task, (guint)i)->return_address;
    }
    return g_bytes_new_take(places, 2 * (size_t)count * sizeof *places);
}

uint64_t task_parked_at(const Task *task)
{
    return parking_point(task, task->scheduler).time;
}

// These return how many of the task's first `count` frames stay, or NOT_FOUND.

static guint count_up_to_function(const Task *task, guint count, Place function)
{
    while (count > 0 && frame_at(task, count - 1)->function != function)
        count--;
    return count > 0 ? count : NOT_FOUND;
}

static guint count_after_landing(const Task *task, const Stint *stint, TaskFit *fit)
{
    *fit = FIT_RETURN;
    for (guint i = task->frames->len; i-- > 0;)
        if (frame_at(task, i)->return_address == stint->landing)
            return i;

    *fit = FIT_FUNCTION;
    return count_up_to_function(task, task->frames->len, stint->landing_function);
}

// Beyond the known frames, anything fits.
static guint count_after_unwinding(const Task *task, guint count, const TaskUnwinding *unwinding)
{
    if (count == 0 || unwinding->kind == UNWIND_BREAK)
        return 0;

    if (unwinding->kind == UNWIND_JUMP) {
        // In a recursion it is not known which frame the jump goes to.
        guint kept = count_up_to_function(task, count, unwinding->function);
        bool is_sole =
            kept != NOT_FOUND && count_up_to_function(task, kept - 1, unwinding->function) == NOT_FOUND;
        return is_sole ? kept : 0;
    }

    guint real = count - 1;
    while (real > 0 && frame_at(task, real)->is_tail_call)
        real--;
    Place expected = frame_at(task, real)->return_address;
    return expected == unwinding->place || expected == NO_PLACE ? real : NOT_FOUND;
}

TaskFit task_fit(const Task *task, const Stint *stint)
{
    TaskFit fit;
    guint count = count_after_landing(task, stint, &fit);
    for (guint i = 0; stint->unwindings && i < stint->unwindings->len && count != NOT_FOUND; i++)
        count = count_after_unwinding(task, count, &g_array_index(stint->unwindings, TaskUnwinding, i));
    return count == NOT_FOUND ? FIT_NONE : fit;
}

void task_note_landing(const Task *task, const Stint *stint, TaskOutput *output)
{
    TaskFit fit;
    if (task->scheduler > 0 && count_after_landing(task, stint, &fit) <= task->scheduler)
        g_hash_table_add(output->scheduler_calls,
                         GSIZE_TO_POINTER(frame_at(task, task->scheduler)->return_address));
}

// Carries an open call over from the point where its task was parked to the start of the stint.
static void resume_call(const Task *task, TaskFrame *frame, const CallBoundary *left, const Stint *stint,
                        const TaskOutput *output)
{
    OpenCall *open = &frame->open;
    uint64_t in_recorder =
        session_time_in_recorder(output->session, stint->thread, left->time, stint->start.time);
    count_recorder(task, &open->call, left->time, output);
    open->call.in_recorder += in_recorder;
    open->call.parked += stint->start.time - left->time - in_recorder;

    // The sums may be those of two threads, so the differences may wrap around.
    open->instructions_before += stint->start.instructions - left->instructions;
    open->off_cpu_before += stint->start.off_cpu - left->off_cpu;
    open->gaps_before += stint->start.gaps - left->gaps;
}

static void resume(Task *task, const Stint *stint, bool is_local, TaskOutput *output)
{
    TaskFit fit;
    guint kept = count_after_landing(task, stint, &fit);

    // In a recursion, only the parking tells in which frame a longjmp lands.
    if (kept == NOT_FOUND || (fit == FIT_FUNCTION && stint->resumes == NO_PARKING &&
                              count_up_to_function(task, kept - 1, stint->landing_function) != NOT_FOUND)) {
        break_off(task, BREAK_TASK_UNKNOWN, output);
        return;
    }

    task_note_landing(task, stint, output);
    CallBoundary left = parking_point(task, kept <= task->scheduler ? task->scheduler : 0);
    left.time = MIN(left.time, stint->start.time); // the clocks of two threads tick at different moments
    end_switch_frames(task, kept, stint->landing, output);

    for (guint i = 0; i < kept; i++) {
        TaskFrame *frame = frame_at(task, i);
        if (!frame->open.tag)
            continue;

        frame->open.call.start = MIN(frame->open.call.start, left.time);
        resume_call(task, frame, &left, stint, output);
        if (!frame->has_last)
            frame->open.call.to = left.last;
        frame->has_last |= !is_local || stint->thread != task->thread;
    }
}

// Flow is in this function, even if the task's frames are not known.
static void know_function(Task *task, Place function)
{
    if (task->frames->len == 0 && function != NO_PLACE)
        g_array_append_vals(task->frames, &(TaskFrame){.function = function}, 1);
}

static void unwind(Task *task, const TaskUnwinding *unwinding, TaskOutput *output)
{
    guint kept = count_after_unwinding(task, task->frames->len, unwinding);
    CallEnding ending = unwinding->kind == UNWIND_RETURN ? CALL_RETURNED : CALL_JUMPED_OUT;
    if (kept == NOT_FOUND || (kept == 0 && unwinding->kind != UNWIND_RETURN)) {
        kept = 0;
        ending = CALL_UNSEEN;
    }

    unsigned cause = unwinding->kind == UNWIND_BREAK ? unwinding->cause : BREAK_UNEXPLAINED;
    while (task->frames->len > kept)
        end_top(task, &unwinding->at, ending, cause, output);
    know_function(task, unwinding->function);
}

bool task_run(Task *task, const Stint *stint, bool is_local, TaskOutput *output)
{
    if (stint->landing != NO_PLACE) {
        resume(task, stint, is_local, output);
        know_function(task, stint->landing_function);
    }

    task->thread = stint->thread;
    task->start = stint->start.time;
    task->end = stint->end;
    task->ends_in_switch = stint->ends_in_switch;
    for (guint i = 0; stint->unwindings && i < stint->unwindings->len; i++)
        unwind(task, &g_array_index(stint->unwindings, TaskUnwinding, i), output);

    guint scheduler = stint_scheduler_frame(stint);
    task->scheduler = scheduler > 0 ? task->frames->len + scheduler : 0;
    g_array_append_vals(task->frames, stint->frames->data, stint->frames->len);
    return task->frames->len > 0 && (stint->ends_in_switch || scheduler > 0);
}
