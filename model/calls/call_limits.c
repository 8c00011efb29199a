#include "model/calls/call_limits.h"

#include "model/calls/clock.h"

bool call_limits_check(CallLimits limits, const Session *session, GError **error)
{
    if (limits.min_duration > 0 && call_clock(session).timing == TIMING_NONE)
        return error_fail(error, "%s has no clock, which --min-duration needs", session->recording->path);
    return true;
}

uint32_t call_depth_enter(CallDepth *depth, const Selection *selection, const Call *call)
{
    if (selection->has_from && !call->has_start && position_equal(call->from, selection->from))
        depth->uncounted = depth->open + 1;
    return depth->open++;
}

void call_depth_leave(CallDepth *depth)
{
    depth->open--;
    depth->uncounted = MIN(depth->uncounted, depth->open);
}

bool call_depth_is_kept(const CallDepth *depth, CallLimits limits)
{
    return limits.levels == 0 || depth->open - depth->uncounted <= limits.levels;
}
