// What a selection's positions, --from and --to, mean in words that people know: a thread, times, perhaps a
// call.
#pragma once

#include "model/calls/call.h"
#include "model/work/progress.h"

typedef struct {
    uint32_t thread;
    uint64_t start, end; // NO_TIME in a trace without a clock
    bool is_call;        // the positions are the first and the last instruction of `call`
    Call call;
} SelectedRange;

// The selection must have at least one position. Fails as calls_follow() does.
bool selected_range_find(Session *session, const Selection *selection, SelectedRange *range,
                         Progress *progress, GError **error);
