// Passes over threads' whole flow, on all cores. Each pass gives the threads their flow logs, and may also
// give them stack indexes, or count them. For the model's own use. Calls from several threads take turns.
#pragma once

#include "model/pt/flow_log.h"
#include "model/pt/flow_range.h"
#include "model/pt/index_job.h"
#include "model/pt/stack_index.h"

typedef enum {
    INDEX_COUNTS, // flow logs only
    INDEX_STACKS, // flow logs and stack indexes
} IndexDepth;

// Indexes each thread that the range touches and that lacks what `depth` asks for.
bool indexer_run(Session *session, const FlowRange *flow_range, IndexDepth depth, Progress *progress,
                 GError **error);

// Gives a stack index to each thread that the selection touches. Does nothing without PT.
bool indexer_index_stacks(Session *session, const Selection *selection, Progress *progress, GError **error);

// These go over every thread that the range touches, whether it is indexed or not, and keep no stack index.
bool indexer_count(Session *session, const FlowRange *flow_range, const ThreadCounting *counting,
                   Progress *progress, GError **error);
bool indexer_visit(Session *session, const FlowRange *flow_range, const SpanVisitor *visitor,
                   Progress *progress, GError **error);
