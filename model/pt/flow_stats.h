// How much flow each execution has, and what was lost.
#pragma once

#include "model/pt/flow_range.h"
#include "model/work/progress.h"

typedef struct {
    FlowCount *executions; // as in the schedule
    FlowCount *threads;    // likewise: the sums
    BinaryCost *binaries;  // by BinaryId
    uint64_t gaps[GAP_CAUSE_COUNT];
    Notes *notes; // the gaps by cause, and flow that nobody owns or whose owner is in doubt
} FlowStats;

// Counts the selected PT flow; all is zero without PT. It decodes nothing if the threads have their history
// and the selection takes executions whole.
FlowStats *flow_stats_collect(Session *session, const Selection *selection, Progress *progress,
                              GError **error);
void flow_stats_free(FlowStats *stats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowStats, flow_stats_free)

// The notes for surveyed executions, each taken whole, which needs no decoding.
void flow_stats_add_notes(const FlowRange *flow_range, Notes *notes);
