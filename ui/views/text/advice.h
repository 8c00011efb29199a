// Tells the user what to do when a view has nothing to show.
#pragma once

#include "ui/shell/canvas.h"

// canvas_explain() with formatted advice, whose key names come from action_key().
void advice_explain(Rect area, const char *reason, const char *format, ...) G_GNUC_PRINTF(3, 4);
// The same for a selection that leaves nothing to show.
void advice_clear_selection(Rect area, const char *reason);

// Why a job has no answer. For a cancelled job, this names the key that `redoes` it, as in "counts again".
// The caller frees the text.
char *advice_on_failure(const GError *error, const char *redoes);

#define ADVICE_RECORD                                                                                        \
    "Record every instruction with\n"                                                                        \
    "  perf record -e intel_pt//u -- PROGRAM\n"                                                              \
    "or sample branches and stacks with\n"                                                                   \
    "  perf record -b -g -- PROGRAM"
