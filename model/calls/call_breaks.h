// The causes for which calls are partial, and the warnings about them.
#pragma once

#include "decode/pt/gap.h"
#include "model/calls/call.h"

// Why calls break off. The first values are those of GapCause.
enum {
    BREAK_NEVER_RESUMED = GAP_CAUSE_COUNT,
    BREAK_TASK_UNKNOWN, // it cannot be told whether the call's task is the one that went on
    BREAK_UNEXPLAINED,  // flow went on in a way that the stack does not explain
    BREAK_EDGE,         // of the trace or the selection, as is to be expected
    BREAK_CAUSE_COUNT,
};

// Adds a note for each cause that has broken off many calls.
void call_breaks_note(const uint64_t breaks[BREAK_CAUSE_COUNT], Notes *notes);
