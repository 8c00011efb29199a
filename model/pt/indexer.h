// The one pass over threads' whole flow, on all cores, that gives them their ledgers and histories.
// For the model's own use.
#pragma once

#include "model/pt/flow_log.h"
#include "model/pt/flow_range.h"
#include "model/pt/stack_index.h"

typedef enum {
    INDEX_COUNTS,
    INDEX_STACKS,
    INDEX_INLINE_RANGES, // as INDEX_STACKS; the histories that it makes also get Totals.ranges
} IndexDepth;

// Covers each thread that the extent touches and that lacks what the depth asks for.
bool indexer_run(Session *session, const FlowRange *flow_range, IndexDepth depth, Progress *progress,
                 GError **error);

// Summarises, on all cores, each thread that the selection touches and that has no history yet.
// Calls from several threads take turns. Does nothing without PT.
bool indexer_index_stacks(Session *session, const Selection *selection, Progress *progress, GError **error);
