// The indexer's parallel half: decodes a batch of PSB blocks, and summarises its spans without knowing their
// callers. For the indexer's own use.
#pragma once

#include "model/pt/flow_log.h"
#include "model/pt/holes.h"
#include "model/pt/stack_index.h"
#include "unwind/summary.h"

// Groups blocks (const TimedBlock *, by time) into batches. A batch is consecutive blocks of one stream,
// which one worker takes, so that their summaries can share contexts. The result contains a GPtrArray of
// blocks per batch, by the sort_time of the first block. Batches are smaller if many threads are unwound.
GPtrArray *span_batches_make(const Session *session, const GPtrArray *blocks, size_t unwound_threads);

// Consecutive spans of one execution, decoded and waiting to be joined to their thread.
typedef struct {
    uint32_t execution;
    uint64_t execution_start;
    GArray *records; // SpanRecord, still without their stacks
    FlowLog *flow_log;
    SpanEnds first, last; // of its spans with flow. No hole lies between them.
    Summary *summary;     // NULL without stacks
} SpanGroup;

void span_group_free(SpanGroup *group);

// Makes the groups of one batch after another. One thread at a time may use it.
typedef struct {
    Session *session;
    Summariser *summariser; // NULL without stacks
    GPtrArray *groups;      // SpanGroup
    size_t closed_rows;     // in the summaries of all groups but the last
} SpanGrouper;

// Adds the span with this index in the block's flow. `merged_sites` are its thread's, or NULL.
void span_grouper_add(SpanGrouper *grouper, const TimedBlock *block, const Flow *flow, uint32_t index,
                      const MergedSites *merged_sites);

// The size of the batch's summaries so far.
size_t span_grouper_rows(const SpanGrouper *grouper);

// Ends the batch, and returns its groups.
GPtrArray *span_grouper_take(SpanGrouper *grouper);
