// How the explorer was started. The export dialog shows command lines that open the same trace with the same
// binaries, and needs these options for them.
#pragma once

#include "model/contexts/weight.h"
#include "model/open/open.h"

typedef struct {
    const SessionOptions *opened_with;
    const char *target; // --target, or NULL
    WeightUnit unit;    // --measure

    // For `ptview diff`: the recording to compare with, and what is selected in it. Otherwise NULL.
    Session *old_session;
    const Selection *old_selection;
} Invocation;
