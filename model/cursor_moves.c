#include "model/cursor_moves.h"

bool cursor_step_execution(Cursor *cursor, Direction direction, Progress *progress)
{
    Session *session = cursor->session;
    g_auto(Cursor) trial = {0};
    cursor_assign(&trial, cursor);
    if (direction == FORWARDS &&
        !cursor_enter(&trial, span_last_of_execution(session, trial.span->execution, progress), BACKWARDS))
        return false;
    return cursor_advance(&trial, direction, progress) &&
           cursor_enter(cursor, span_first_of_execution(session, trial.span->execution, progress), FORWARDS);
}
