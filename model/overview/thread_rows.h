// The rows of `threads` and `executions`.
#pragma once

#include "model/pt/flow_stats.h"

// Whether a thread of the schedule has samples or flow. Without `stats`, the sideband tells whether it may
// have flow.
bool thread_has_data(const Schedule *schedule, const FlowStats *stats, uint32_t thread);

// One tid. The schedule's per-CPU entries of the idle task make one row, and so does all flow that nobody
// owns.
typedef struct {
    int32_t pid, tid;                    // NO_ID when not known
    const char *comm;                    // or NULL
    uint32_t first_thread, thread_count; // the schedule's entries that the row merges
    uint64_t executions, samples;
    // In the selected executions whose bounds are both known, less the recorder's pauses.
    uint64_t running_ns;
    uint64_t instructions, gaps, ptwrites; // 0 without flow stats
} ThreadRow;

// The selected rows (ThreadRow), in the schedule's order: those with samples, flow or PTWRITEs, or else
// `all`. `stats` is that of the same selection. Where it is NULL, the sideband tells who may have flow.
// Samples are those of the selection's event, or without one of all events.
GArray *thread_rows_collect(Session *session, const Selection *selection, const FlowStats *stats, bool all);

// The selected executions (uint32_t indexes into the schedule, rising) of those same threads. Under positions
// or contexts, only those with selected flow or samples.
GArray *execution_rows_collect(Session *session, const Selection *selection, const FlowStats *stats,
                               bool all);
