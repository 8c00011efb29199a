// A thread's stack index: its context tree, and the stack at the start of each of its spans. With the index,
// any span can be decoded alone and still get whole stacks. The indexer builds it.
#pragma once

#include "model/pt/trace.h"
#include "unwind/callstack.h"
#include "unwind/merged_sites.h"

typedef struct {
    uint64_t offset;          // of the PSB block
    uint32_t execution, span; // `span` is the index within the PSB block
    TimeWindow times;
    StackState start;
} SpanRecord;

struct StackIndex {
    ContextTree *tree;         // sealed
    bool shares_tree;          // another thread's index owns it
    uint32_t tree_owner;       // that thread, or else this one
    MergedSites *merged_sites; // those that the tree was built with, or NULL
    GArray *decisions;         // ResyncDecision
    GArray *spans;             // SpanRecord, in the thread's order
};

StackIndex *stack_index_new(void);
void stack_index_free(StackIndex *stack_index);

// Workers and short-lived processes often run just the same stacks. This frees the index's sealed tree if an
// equal tree is in the set, and adds it to the set otherwise. Indexes that may share must be freed together.
// Those with merged sites never do, as their events are rewritten in ways of their own.
GHashTable *stack_index_trees_new(void);
void stack_index_share_tree(StackIndex *stack_index, uint32_t thread, GHashTable *trees);

// NULL if the span is not the thread's.
const SpanRecord *stack_index_find_span(const StackIndex *stack_index, uint32_t execution, Position position);

// Orders two SpanRecords of one thread as they ran, as strcmp does.
int span_record_compare(const void *left, const void *right);

// Whether the thread has its stack index. Never waits.
bool stack_index_is_ready(const Session *session, uint32_t thread);
