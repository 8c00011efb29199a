// The one pass over threads' whole flow, on all cores, that gives each thread its flow log and stack index.
// For the model's own use. Calls from several threads take turns.
#pragma once

#include "model/pt/flow_log.h"
#include "model/pt/flow_range.h"
#include "model/pt/stack_index.h"

typedef enum {
    INDEX_COUNTS,        // flow logs only
    INDEX_STACKS,        // flow logs and stack indexes
    INDEX_INLINE_RANGES, // as INDEX_STACKS; new stack indexes also get Totals.ranges
} IndexDepth;

// Indexes each thread that the range touches and that lacks what `depth` asks for.
bool indexer_run(Session *session, const FlowRange *flow_range, IndexDepth depth, Progress *progress,
                 GError **error);

// Gives a stack index to each thread that the selection touches. Does nothing without PT.
bool indexer_index_stacks(Session *session, const Selection *selection, Progress *progress, GError **error);
