// Counts LBR samples that have no call chains, quickly. Without stacks, what an entry adds to a profile
// depends only on the entry and on the source of the newer entry that counted. So such pairs are counted in a
// cache, and the unwinder sees each pair once. One thread at a time may use the cache.
#pragma once

#include "unwind/counted_tree.h"
#include "unwind/lbr/unwinder.h"

// What some samples come to in one binary.
typedef struct {
    CountedTree *counted;
    FaultCounts faults;
    uint64_t sources;       // of branches in the target
    uint64_t false_sources; // those that are no branch instruction
} SampleTotals;

typedef struct EntryPairs EntryPairs;

// The unwinder must be over one binary. It and `totals` must outlive the cache.
EntryPairs *entry_pairs_new(Unwinder *unwinder, const Event *event, SampleTotals *totals);

void entry_pairs_add(EntryPairs *pairs, const MemoryMap *memory_map, const Sample *sample);

// Completes the totals, and frees the cache.
void entry_pairs_finish(EntryPairs *pairs);
