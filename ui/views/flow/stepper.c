#include "ui/views/flow/stepper.h"

bool stepper_refuse(const StepperContext *shared, const char *why)
{
    snapshot_complain(shared->snapshot, why);
    return false;
}

Direction action_direction(Action action)
{
    switch (action) {
    case ACTION_FIRST:
    case ACTION_STEP_BACK_OVER:
    case ACTION_STEP_BACK_OUT:
    case ACTION_PREVIOUS_EXECUTION:
    case ACTION_PREVIOUS_THREAD:
    case ACTION_PREVIOUS_GAP:
        return BACKWARDS;
    default:
        return FORWARDS;
    }
}

double lane_fraction(const Session *session, uint64_t time)
{
    uint64_t start = session->start_time, end = MAX(session->end_time, start + 1);
    return (double)(CLAMP(time, start, end) - start) / (double)(end - start);
}
