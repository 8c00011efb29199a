// Lists calls in the order of their starts, each with its duration, in bounded memory.
#pragma once

#include "model/calls/call_limits.h"
#include "model/work/progress.h"

// So many calls wait for a caller's end, at most. A longer list takes a second pass over the flow.
#define CALL_LIST_BUDGET 200000

typedef struct {
    CallLimits limits;
    size_t budget;
    // Gets the calls by thread and then by start, callers first, and system calls among them. `depth` is 0
    // for an outermost call. Returning false ends the work, which still succeeds.
    bool (*visit)(void *data, const Call *call, uint32_t depth);
    void *data;
} CallList;

// Fails as calls_follow() does.
bool call_list_run(Session *session, const Selection *selection, const CallList *list, Notes *notes,
                   Progress *progress, GError **error);
