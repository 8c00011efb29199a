// One pass over the whole flow of some threads. For the indexer's own use.
#pragma once

#include "model/pt/flow_log.h"
#include "model/pt/index_job.h"
#include "model/pt/stack_index.h"
#include "model/stacks/dwarf_prefetch.h"

// A thread in a round. Start with all zeros but for `thread`.
typedef struct {
    uint32_t thread;
    MergedSites *merged_sites; // those to unwind with, or NULL

    // The results. The round itself publishes a complete stack index, since a forked child needs its
    // parent's.
    FlowLog *flow_log;
    StackIndex *stack_index;
    // Recursion has filled the thread's tree, and the round has given the thread up. It should be indexed
    // again with these sites.
    MergedSites *better_sites;
} RoundThread;

// Frees what the thread still has.
void round_thread_clear(RoundThread *thread);

// What the rounds of one pass share.
typedef struct {
    Session *session;
    const IndexJob *job;
    DwarfPrefetch *prefetch; // may be NULL
    GHashTable *trees;       // from stack_index_trees_new()
    bool finishes_early;     // each thread when its flow ends; otherwise all at the end, in the order given
} IndexPass;

// Fails only if cancelled.
bool index_round_run(const IndexPass *pass, RoundThread *threads, size_t count, Progress *progress,
                     GError **error);
