// Sums up the selected PT flow: instructions by execution and by thread, and what was lost.
#pragma once

#include "model/pt/flow_range.h"
#include "model/work/progress.h"

typedef struct {
    FlowCount *executions; // by index in the schedule
    FlowCount *threads;    // by index in the schedule
    BinaryCost *binaries;  // by BinaryId
    uint64_t gaps[GAP_CAUSE_COUNT];
    bool *is_uncaptured; // by thread: it ran only at times that the trace does not cover
    Notes *notes;        // the gaps by cause, and flow that nobody owns or whose owner is in doubt
} FlowStats;

// Counts the selected PT flow; all is zero without PT. Decodes nothing if the threads are already indexed and
// the selection takes executions whole.
FlowStats *flow_stats_collect(Session *session, const Selection *selection, Progress *progress,
                              GError **error);
void flow_stats_free(FlowStats *stats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowStats, flow_stats_free)

// Adds the notes for the range's executions, each taken whole. Their threads must be indexed.
void flow_stats_add_notes(const FlowRange *flow_range, Notes *notes);
