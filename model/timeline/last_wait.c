#include "model/timeline/last_wait.h"

#include "model/waits/thread_stack.h"
#include "model/waits/wait.h"

static bool find_wait(LastWait *last)
{
    const Selection *selection = last->selection;
    if (selection->has_to || selection->cpus->len > 0 || selection->executions->len > 0)
        return false;

    g_auto(CodeWalk) walk = code_walk_start(last->session, last->thread, END_OF_TIME, last->progress);
    Wait wait;
    if (!walk.span || walk.skipped_gap || !wait_after(last->session, walk.span->execution, &wait) ||
        wait.is_runnable || system_call_exits(code_walk_system_call(&walk)))
        return false;

    last->position = walk.span->position;
    last->position.step = walk.run->step + walk.run->instructions - 1;
    last->pause =
        (Pause){.from = wait.from, .to = MIN(wait.to, last->session->end_time), .thread = last->thread};
    return last->pause.from < last->pause.to;
}

bool last_wait_lengthen(LastWait *last, Call *call)
{
    if (call->ending != CALL_UNSEEN)
        return false;
    if (call->thread != last->thread) {
        last->thread = call->thread;
        last->has_wait = find_wait(last);
    }
    if (!last->has_wait || !position_equal(call->to, last->position))
        return false;

    call->end = MAX(call->end, last->pause.to);
    call->off_cpu += pause_length(last->session, call->thread, last->pause);
    call->in_recorder = session_time_in_recorder(last->session, call->thread, call->start, call->end);
    return true;
}
