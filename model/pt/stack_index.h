// The background summary of threads' flow: their context trees, and the stack at the start of each span.
// Once a thread has its history, its spans have whole stacks.
#pragma once

#include "model/pt/trace.h"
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

// `with_ranges` gives it Totals.ranges.
StackIndex *stack_index_new(bool with_ranges);
void stack_index_free(StackIndex *stack_index);

// NULL if the span is not the thread's.
const SpanRecord *stack_index_find_span(const StackIndex *stack_index, uint32_t execution, Position position);

// Orders two SpanRecords of one thread as they ran, as strcmp does.
int span_record_compare(const void *left, const void *right);

// Never waits.
bool stack_index_is_ready(const Session *session, uint32_t thread);
