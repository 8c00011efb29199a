#include "decode/pt/gap.h"

const char *gap_cause_name(GapCause cause)
{
    static const char *const names[GAP_CAUSE_COUNT] = {
        [GAP_MISSING_CODE] = "missing code",
        [GAP_OVERFLOW] = "trace overflow",
        [GAP_LOST_TRACE] = "lost trace data",
        [GAP_BAD_PACKET] = "bad packet",
        [GAP_WRONG_CODE] = "code that does not match the trace",
        [GAP_UNKNOWN_RETURN] = "return to a caller lost in an earlier gap",
        [GAP_OVERSIZED] = "too much trace between two PSBs",
        [GAP_PAUSED] = "paused tracing",
        [GAP_NOT_CAPTURED] = "executions that were not captured",
        [GAP_UNCOUNTED_LOOP] = "a loop whose iterations the trace cannot count",
    };
    return names[cause];
}

void gap_counts_note(const uint64_t counts[GAP_CAUSE_COUNT], Notes *notes)
{
    for (GapCause cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        notes_count(notes, counts[cause], "gaps from %s", gap_cause_name(cause));
}
