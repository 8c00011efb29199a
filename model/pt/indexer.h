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

struct History {
    ContextTree *tree; // sealed
    Totals totals;
    GArray *verdicts;
    GArray *spans; // SpanRecord, in the thread's order
};

void history_free(History *history);

// NULL if the span is not the thread's.
const SpanRecord *history_find_span(const History *history, uint32_t execution, Position position);

typedef enum {
    SURVEY_COUNTS,
    SURVEY_STACKS,
    SURVEY_INLINE_RANGES, // as SURVEY_STACKS; the histories that it makes also get Totals.ranges
} SurveyDepth;

// Covers each thread that the extent touches and that lacks what the depth asks for.
bool survey_run(Session *session, const Extent *extent, SurveyDepth depth, Progress *progress,
                GError **error);
