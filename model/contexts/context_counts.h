// Where the selected work went: weights and counters per context. PT and samples both end in this form.
#pragma once

#include "model/session/session.h"
#include "model/work/progress.h"
#include "unwind/counters.h"

// Which code gets counters, beside the weight that every context gets. Start with all zeros for none.
typedef struct {
    bool with_debug_info; // ranges in each binary that has some, which inlined frames need
    bool everywhere;      // ranges in all code
    bool in_binary;       // ranges in `binary`, and branches that leave from it or arrive in it
    BinaryId binary;
    Place function; // not NO_PLACE: with `in_binary`, only in the function with this entry
} CountScope;

typedef enum {
    WEIGHT_INSTRUCTIONS,
    WEIGHT_SAMPLED_INSTRUCTIONS, // those in LBR ranges
    WEIGHT_SAMPLES,              // each sample's range is its one instruction
} WeightUnit;

// One thread's share.
typedef struct {
    uint32_t thread;
    const ContextTree *tree; // sealed
    uint64_t *weights;       // each context's own, without its callees'
    bool *uncertain;         // per context: flow was found in it after a gap. NULL if there is none such.
    // A range lies within one function. Times its instructions, its count is a share of the context's weight.
    Counters *ranges;
    Counters *branches;      // taken ones, under the context that they leave
    ContextTree *owned_tree; // `tree` again, if the tally must free it
} ThreadCounts;

typedef struct {
    GArray *parts; // ThreadCounts, by thread
    WeightUnit unit;
    Notes *notes; // what was lost or dropped on the way
} ContextCounts;

ContextCounts *context_counts_new(void);
void context_counts_free(ContextCounts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ContextCounts, context_counts_free)

uint64_t context_counts_total(const ContextCounts *counts);

// For the sources.
bool count_scope_has_range(const CountScope *scope, const Image *image, Place place);
bool count_scope_has_branch(const CountScope *scope, const Image *image, Place from, Place to);

// Adds a part with zero weights and empty counters. The pointer holds until the next part is added.
ThreadCounts *context_counts_add_thread(ContextCounts *counts, uint32_t thread, const ContextTree *tree);
