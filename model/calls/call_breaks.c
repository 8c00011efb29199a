#include "model/calls/call_breaks.h"

enum {
    MANY_PARTIAL_CALLS = 10 // with one cause: enough for a warning
};

void call_breaks_note(const uint64_t breaks[BREAK_CAUSE_COUNT], Notes *notes)
{
    for (GapCause cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        if (breaks[cause] >= MANY_PARTIAL_CALLS)
            notes_count(notes, breaks[cause], "calls that are partial because of gaps from %s",
                        gap_cause_name(cause));
    if (breaks[BREAK_NEVER_RESUMED] >= MANY_PARTIAL_CALLS)
        notes_count(
            notes, breaks[BREAK_NEVER_RESUMED],
            "calls that are partial because their user-level thread was parked, and was not seen to go on");
    if (breaks[BREAK_TASK_UNKNOWN] >= MANY_PARTIAL_CALLS)
        notes_count(notes, breaks[BREAK_TASK_UNKNOWN],
                    "calls that are partial because their user-level thread was parked, and never went on or "
                    "could not be told from others");
    if (breaks[BREAK_UNEXPLAINED] >= MANY_PARTIAL_CALLS)
        notes_count(notes, breaks[BREAK_UNEXPLAINED],
                    "calls that are partial because they ended in code that was not traced, or by a jump to "
                    "an unknown frame");
}
