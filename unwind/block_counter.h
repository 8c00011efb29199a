// Counts how often basic blocks ran, and how often they branched to each target. Each count belongs to a row,
// which the caller chooses: a context, or 0 where contexts do not matter.
#pragma once

#include "decode/pt/flow.h"
#include "unwind/counters.h"

// Says what to count. Any thread may call its functions.
typedef struct {
    const void *data;
    // A range must be in such a binary, and a branch must have an end in one. The other two narrow that down.
    bool (*has_binary)(const void *data, BinaryId binary);
    bool (*has_range)(const void *data, Place first);           // NULL to count all of those ranges
    bool (*has_branch)(const void *data, Place from, Place to); // NULL to count no branches
} BlockFilter;

typedef struct {
    uint32_t row;
    BlockId block;
    uint32_t count;
} RangeCount;

typedef struct {
    RangeCount source;
    Place target;
} BranchCount;

// One row and block may occur several times.
typedef struct {
    GArray *ranges;   // RangeCount
    GArray *branches; // BranchCount
} BlockCounts;

void block_counts_clear(BlockCounts *counts);

// Adds the counts to the counters. `contexts` gives the context of each row; if it is NULL, all is the
// root's.
void block_counts_add_to(const BlockCounts *counts, const Block *blocks, const ContextId *contexts,
                         Counters *ranges, Counters *branches);

// One thread at a time may use a counter.
typedef struct BlockCounter BlockCounter;

// The filter must outlive the counter.
BlockCounter *block_counter_new(const Graph *graph, const BlockFilter *filter);
void block_counter_free(BlockCounter *counter);

// Whether anything may be counted of a stretch of flow within one function that ends with this transfer.
bool block_counter_wants(BlockCounter *counter, BlockId from, BlockId to);

// Counts the blocks from `path` up to `end`, after which flow went on to `next`, as having run `times` times.
void block_counter_add(BlockCounter *counter, uint32_t row, const BlockId *path, const BlockId *end,
                       BlockId next, uint32_t times);

// Counts the span's path from index `first` up to `event`, which may be of any kind.
void block_counter_add_until(BlockCounter *counter, uint32_t row, const Flow *flow, const FlowSpan *span,
                             uint32_t first, const FlowEvent *event);

// Hands over what has been counted, and starts again. Call it before a count can pass 32 bits.
BlockCounts block_counter_take(BlockCounter *counter);
