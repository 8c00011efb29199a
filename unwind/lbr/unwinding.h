// What the virtual unwinder makes of one sample.
#pragma once

#include "unwind/context_tree.h"
#include "unwind/lbr/scope.h"

// A range and the branch that ends it.
typedef struct {
    uint32_t entry; // the branch's index in the sample
    RangeFault fault;
    Place first, last;                 // of the range. A range with a fault has at most `first`.
    const CodeInstruction *first_insn; // the instruction at `first`, in a range without a fault
    uint32_t instructions;
    ContextId range_context, branch_context;
    Place source, target;
    bool has_branch;   // otherwise the range falls through into another function, and the next step goes on
    bool is_interrupt; // the instruction at `source` did not run
    bool is_partial;   // the contexts lack callers
} UnwoundStep;

typedef enum {
    SAMPLE_VALID,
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

// Whether straight-line code ran between the event's branch entries.
static inline bool event_has_ranges(const Event *event)
{
    return event->has_branches && !event->branches_are_stack && !event->branches_filtered;
}
