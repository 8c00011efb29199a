// Where the selected work went: weights and counters per context. PT and samples both end in this form.
#pragma once

#include "model/contexts/weight.h"
#include "model/session/session.h"
#include "model/stacks/range_split.h"
#include "model/work/progress.h"
#include "unwind/counter_store.h"
#include "unwind/summary_join.h"

// Which code gets range and branch counters, beside the weight that every context gets. All zeros means none.
typedef struct {
    bool with_debug_info; // ranges in each binary that has debug info, which inlined frames need
    bool everywhere;      // ranges in all code
    bool in_binary;       // ranges in `binary`, and branches that leave from it or arrive in it
    BinaryId binary;
    Place function;       // not NO_PLACE: with `in_binary`, only in the function with this entry
    bool stores_counters; // with `in_binary`: the caller also reads ThreadCounts.stored
    // Who ran does not matter, so that a part may be the sum of many threads. Not with `in_binary`.
    bool sums_threads;

    WeightUnit unit; // a time or WEIGHT_CALLS; otherwise the source chooses between instructions and samples
} CountScope;

// One thread's share.
typedef struct {
    uint32_t thread;
    const ContextTree *tree; // sealed
    uint64_t *weights;       // each context's own, without its callees'
    bool *uncertain;         // per context: flow was found in it after a gap. May be NULL for all false.
    // A range lies within one function. Its weight is part of the context's; see range_piece_weight().
    Counters *ranges;
    Counters *branches;      // taken branches, under the context that they leave
    StoredCounts stored;     // more ranges and branches, if the scope allows
    ContextTree *owned_tree; // `tree` again, if the counts must free it
} ThreadCounts;

typedef struct ContextCounts ContextCounts;

// Takes counts a few threads at a time, so that they need not all be in memory at once.
typedef struct {
    // Runs on any thread, one call at a time. The parts are freed afterwards.
    void (*take)(void *data, ContextCounts *counts);
    void *data;
    bool in_order; // of the threads, which keeps more of them in memory
} CountsSink;

struct ContextCounts {
    GArray *parts;   // ThreadCounts, by thread
    CountsSink sink; // optional
    WeightUnit unit;
    Notes *notes; // what was lost or dropped on the way
};

ContextCounts *context_counts_new(void);
void context_counts_free(ContextCounts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContextCounts, context_counts_free)

uint64_t context_counts_total(const ContextCounts *counts);

// The weight of one of the `count` pieces of a range. A range's count is how often it ran, except that for a
// time it is the time itself, which the pieces share by their instructions.
uint64_t range_piece_weight(WeightUnit unit, const Counter *range, const RangePiece *pieces, size_t count,
                            size_t index);

// Whether the scope counts a range that starts at `place`, or a branch.
bool count_scope_has_range(const CountScope *scope, const Image *image, Place place);
bool count_scope_has_branch(const CountScope *scope, const Image *image, Place from, Place to);

// Adds a part with zero weights and empty counters. The pointer is valid until the next part is added.
ThreadCounts *context_counts_add_thread(ContextCounts *counts, uint32_t thread, const ContextTree *tree);

// The same with a sealed tree and its totals, which it takes over.
ThreadCounts *context_counts_adopt_thread(ContextCounts *counts, uint32_t thread, ContextTree *tree,
                                          ThreadTotals *totals);

// Moves the parts of `from` to the end of those of `into`.
void context_counts_move_parts(ContextCounts *into, ContextCounts *from);

// Says that the parts so far are complete. If there is a sink, it takes them.
void context_counts_pass_on(ContextCounts *counts);
