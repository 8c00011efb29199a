// Follows calls from their start to their end, thread after thread.
#pragma once

#include "model/calls/call_watcher.h"
#include "model/pt/walk.h"

#define CALLS_RECORD_COMMAND "perf record -e intel_pt/cyc/u -- PROGRAM"

// A selection's contexts keep the calls that lie wholly within them; the selection's other parts may cut
// calls. Adds what was lost to `notes`. Fails if the selection's source is not PT with branches.
bool calls_follow(Session *session, const Selection *selection, const CallWatcher *watcher, Notes *notes,
                  Progress *progress, GError **error);

// Stands in for walk_flow(), to add flow from outside the selected time. All threads that it visits must have
// their stack indexes beforehand, or else run in that time.
typedef struct {
    bool (*walk)(void *data, const Walk *walk, Progress *progress, GError **error);
    void *data;
} FlowWalker;

// As calls_follow(), over the flow that `walker` visits; with NULL, over the selected flow.
bool calls_follow_walker(Session *session, const Selection *selection, const FlowWalker *walker,
                         const CallWatcher *watcher, Notes *notes, Progress *progress, GError **error);

// Whether the selection's source can show calls. If not, the error says why and what to record.
bool calls_check_source(const Session *session, const Selection *selection, GError **error);
