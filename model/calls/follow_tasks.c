#include "model/calls/follow_tasks.h"

// Opens the frames of the task that goes on at the run. `is_counted` says that their calls were seen before.
static void open_task(Follower *follower, const Slice *slice, const Run *run, bool is_counted)
{
    follower->is_resuming = is_counted;
    open_calls_enter(follower, slice, run);
    follower->is_resuming = false;
}

// Hands over the calls that began in the stint, from level `kept` on, as their task is parked.
static void park_calls(Follower *follower, uint32_t kept, CallBoundary end, DecisionId id)
{
    uint32_t first = MAX(kept, follower->resumed_depth), count = follower->depth - first;
    if (kept > 0)
        parked_calls_split_off(follower->parked, end, follower->open + first, count, id);
    else
        parked_calls_end_stint(follower->parked, end, follower->open + first, count, id);
    follower->depth = first;
}

// When the last code ended, given that the run comes next.
static uint64_t leaving_time(const Follower *follower, const Slice *slice, const Run *run)
{
    return follower_stays_in_span(follower, slice->span) ? run->time : follower->previous.run->time;
}

// The thread leaves one user-level thread for another, or for the same again.
static void switch_tasks(Follower *follower, const Slice *slice, const Run *run,
                         const TaskSwitch *task_switch)
{
    const LastCode *previous = &follower->previous;
    uint32_t kept =
        task_switch->keeps_callers && previous->run ? open_calls_count_kept(follower, slice->span, run) : 0;
    if (previous->run && !task_switch->parks)
        open_calls_leave_for(follower, kept, slice->span, run);
    if (previous->run && follower->joins_tasks)
        park_calls(follower, kept, follower_point_after_last(follower, leaving_time(follower, slice, run)),
                   run->task_switch);
    open_calls_break_off(follower, kept, BREAK_TASK_UNKNOWN);
    open_calls_account_for_pauses(follower);

    bool is_known =
        !task_switch->is_foreign || (follower->parks_tasks && parked_calls_have_seen_tasks(follower->parked));
    open_task(follower, slice, run, previous->run && is_known);
    if (kept == 0)
        follower->task_start = run->time;
    if (!follower->joins_tasks || kept > 0 || !previous->run)
        return;

    CallBoundary start = follower_point_after_last(follower, run->time);
    parked_calls_begin_stint(follower->parked, start, run);
    follower->resumed_depth = run->entered ? 0 : follower->depth;
}

// Whether a frame that is older than the stint returns to none of the open frames. The first pass then did
// not know the task's callers, or took the task for another.
static bool corrects_task(const Follower *follower, const Span *span, const Run *run)
{
    return follower->resumed_depth > 0 && follower->previous.run && follower_has_returned(follower) &&
           open_calls_returning_level(follower) < follower->resumed_depth &&
           (run->task_switch != NO_DECISION || open_calls_count_kept(follower, span, run) == 0);
}

static void correct_task(Follower *follower, const Slice *slice, const Run *run)
{
    open_calls_close(follower, 0,
                     (CallExit){.time = leaving_time(follower, slice, run),
                                .first_returned = open_calls_returning_level(follower),
                                .end_returned = follower->depth,
                                .others = CALL_UNSEEN,
                                .landing = run});
    open_calls_account_for_pauses(follower);
    open_task(follower, slice, run, true);
    follower->resumed_depth = run->entered ? 0 : follower->depth;
}

// The first pass sees one thread and no stack pointers. So what it took for a longjmp may resume a task that
// waits in the same function.
static JumpTarget check_longjmp(const Follower *follower, const Run *run, const TaskSwitch *task_switch)
{
    if (!task_switch->keeps_callers || !follower->parks_tasks)
        return JUMP_WITHIN_TASK;
    JumpTarget target = parked_calls_jump_target(follower->parked, follower->task_start, run->time);

    // A jump that is known to park the frames that it skips goes to their scheduler.
    return target == JUMP_IN_DOUBT && task_switch->parks ? JUMP_WITHIN_TASK : target;
}

bool follow_tasks_take_switch(Follower *follower, const Slice *slice, const Run *run)
{
    if (corrects_task(follower, slice->span, run)) {
        correct_task(follower, slice, run);
        return true;
    }

    if (run->task_switch == NO_DECISION || slice->span->is_partial)
        return false;
    TaskSwitch task_switch = *task_switch_at(follower->decisions, run->task_switch);
    JumpTarget target = check_longjmp(follower, run, &task_switch);
    if (target != JUMP_WITHIN_TASK)
        task_switch = (TaskSwitch){.parks = true};
    if (task_switch.keeps_callers && !task_switch.parks)
        return false;

    open_calls_end_system_call(follower, follower->system_call.call.start, CALL_UNSEEN);
    follower->is_switching = target != JUMP_IN_DOUBT;
    switch_tasks(follower, slice, run, &task_switch);
    follower->is_switching = false;
    return true;
}

void follow_tasks_end_stretch(Follower *follower)
{
    const Run *last = follower->previous.run;
    if (!last || !follower->joins_tasks)
        return;

    for (uint32_t level = follower->resumed_depth; level < follower->depth; level++)
        open_calls_note_broken(follower, follower_context(follower, level)->callee);
    park_calls(follower, 0, follower_point_after_last(follower, MAX(follower->last_end, last->time)),
               NO_DECISION);
}
