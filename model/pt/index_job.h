// What a pass of the indexer is asked to do, beside making flow logs.
#pragma once

#include "model/pt/trace.h"
#include "unwind/counter_store.h"
#include "unwind/summary_join.h"

// Asks for threads' counts per context. They are handed over thread by thread, as soon as each is complete,
// so that only the threads that are running at one time take memory.
typedef struct {
    const BlockFilter *filter; // the ranges and branches to count, or NULL
    bool prefetches_frames;    // the inlined frames of the ranges will be asked for
    bool stores_counters;      // a thread's counters may move from its totals to stores
    bool in_order; // hand threads over by their index, at the cost of keeping more of them at once

    // Runs on any thread, one call at a time, and owns the sealed tree, the totals and the stores. A thread
    // whose clock has run backwards may come twice.
    void (*take)(void *data, uint32_t thread, ContextTree *tree, ThreadTotals *totals, StoredCounts stored);
    void *data;
} ThreadCounting;

// Sees every span of the indexed threads, in no order, on several threads at once. The flow may contain
// fragments, which are valid until `end_batch`.
typedef struct {
    void *data;
    // As in Pipeline.
    void *(*start)(void *data);
    void (*finish)(void *data, void *worker);

    void (*visit)(void *data, void *worker, const TimedBlock *block, const Flow *flow, uint32_t index);
    void (*end_batch)(void *data, void *worker);
} SpanVisitor;

typedef struct {
    bool unwinds;                   // for a stack index, unless `counting` is set
    const ThreadCounting *counting; // may be NULL
    const SpanVisitor *visitor;     // may be NULL
} IndexJob;
