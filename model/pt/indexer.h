// The one pass over threads' whole flow, on all cores, that gives them their ledgers and histories.
// For the model's own use.
#pragma once

#include "model/pt/flow_log.h"
#include "model/pt/flow_range.h"
#include "unwind/summary.h"

typedef struct {
    uint64_t offset;
    uint32_t execution, span;
    TimeWindow times;
    StackState start;
} SpanRecord;

struct StackIndex {
    ContextTree *tree; // sealed
    Totals totals;
    GArray *decisions;
    GArray *spans; // SpanRecord, in the thread's order
};

void stack_index_free(StackIndex *stack_index);

// NULL if the span is not the thread's.
const SpanRecord *stack_index_find_span(const StackIndex *stack_index, uint32_t execution, Position position);

typedef enum {
    INDEX_COUNTS,
    INDEX_STACKS,
    INDEX_INLINE_RANGES, // as INDEX_STACKS; the histories that it makes also get Totals.ranges
} IndexDepth;

// Covers each thread that the extent touches and that lacks what the depth asks for.
bool indexer_run(Session *session, const FlowRange *flow_range, IndexDepth depth, Progress *progress,
                 GError **error);
