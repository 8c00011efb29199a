// The virtual unwinder: gives each range and branch of a sample the stack that it ran under.
// One thread at a time may use an unwinder.
//
// Over the whole process, contexts are as in unwind/context_tree.h. Over one binary they follow
// llvm-profgen: a context is only its chain of call sites, with no callees, so ROOT_CONTEXT is the code that
// has no caller in the binary.
#pragma once

#include "unwind/context_tree.h"
#include "unwind/lbr/scope.h"

// A range and the branch that ends it.
typedef struct {
    uint32_t entry; // the branch's index in the sample
    RangeFault fault;
    Place first, last;               // of the range. A range with a fault has at most `first`.
    const CodeInstruction *first_op; // the instruction at `first`, in a range without a fault
    uint32_t instructions;
    ContextId range_context, branch_context;
    Place source, target;
    bool has_branch;   // otherwise the range falls through into another function, and the next step goes on
    bool is_interrupt; // the instruction at `source` did not run
    bool is_partial;   // the contexts lack callers
} UnwoundStep;

typedef enum {
    SAMPLE_SOUND,
    SAMPLE_INCONSISTENT, // its call chain and branch stack disagree, so its ranges lack callers
    SAMPLE_CUT,          // its call chain was cut at a return address that follows no call
    // With the following faults, the sample is dropped.
    SAMPLE_NO_ENTRIES,
    SAMPLE_OUTSIDE,
    SAMPLE_NO_STACK,
    SAMPLE_IN_PROLOGUE,
    SAMPLE_FAULT_COUNT,
} SampleFault;

typedef struct {
    SampleFault fault;
    UnwoundStep *steps; // oldest first over the process, newest first over one binary
    size_t step_count;

    // Over the process: where the sample was taken. NO_PLACE and ROOT_CONTEXT if that was not recorded.
    Place place;
    ContextId context;
    // Evidence on how the call chain was made: above 0 if it contains callers that a walk of frame pointers
    // would miss, below 0 if it lacks them.
    int completeness;

    // Over one binary: how many branches left from it, and how many of those from no branch instruction.
    uint32_t sources, false_sources;
} Unwinding;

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

// Whether straight-line code ran between the event's branch entries.
static inline bool event_has_ranges(const Event *event)
{
    return event->has_branches && !event->branches_are_stack && !event->branches_filtered;
}
