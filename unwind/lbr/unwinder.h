// The virtual unwinder: gives each range and branch of a sample the stack that it ran under.
// One thread at a time may use an unwinder.
//
// Over the whole process, contexts are as in unwind/context_tree.h. Over one binary they follow
// llvm-profgen: a context is only its chain of call sites, with no callees, so ROOT_CONTEXT is the code that
// has no caller in the binary.
#pragma once

#include "unwind/lbr/unwinding.h"

typedef struct Unwinder Unwinder;

// Over one binary and without `with_stacks`, every context is the root.
Unwinder *unwinder_new(Scope *scope, bool with_stacks);
void unwinder_free(Unwinder *unwinder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unwinder, unwinder_free)

// Over the process: from now on, call chains are taken to contain every caller, as those from DWARF do.
void unwinder_trust_chains(Unwinder *unwinder);

// Adds the sample's contexts to `tree`, parents first. The result is valid until the next call.
const Unwinding *unwinder_run(Unwinder *unwinder, const Event *event, const MemoryMap *memory_map,
                              const Sample *sample, ContextTree *tree);

// How many samples and ranges had each fault. Start with all zeros.
typedef struct {
    uint64_t samples[SAMPLE_FAULT_COUNT];
    uint64_t ranges[RANGE_FAULT_COUNT];
} FaultCounts;

void fault_counts_merge(FaultCounts *into, const FaultCounts *from);
void fault_counts_note(const FaultCounts *counts, Notes *notes);
