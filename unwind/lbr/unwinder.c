#include "unwind/lbr/unwinder.h"

#include "decode/pages.h"
#include "unwind/lbr/binary_rules.h"
#include "unwind/lbr/process_rules.h"

struct Unwinder {
    Locator locator;
    FrameBuilder *builder;     // over the process
    BinaryRules *binary_rules; // over one binary
    StepList steps;
    Unwinding result;
};

Unwinder *unwinder_new(Scope *scope, bool with_stacks)
{
    Unwinder *unwinder = pages_populate(g_new0(Unwinder, 1));
    unwinder->locator.scope = scope;
    if (scope->is_one_binary)
        unwinder->binary_rules = binary_rules_new(&unwinder->locator, with_stacks);
    else
        unwinder->builder = frame_builder_new(&unwinder->locator);
    return unwinder;
}

void unwinder_free(Unwinder *unwinder)
{
    if (!unwinder)
        return;
    frame_builder_free(unwinder->builder);
    binary_rules_free(unwinder->binary_rules);
    g_free(unwinder->steps.items);
    g_free(unwinder);
}

void unwinder_trust_chains(Unwinder *unwinder)
{
    g_assert(unwinder->builder);
    unwinder->builder->chains_are_complete = true;
}

const Unwinding *unwinder_run(Unwinder *unwinder, const Event *event, const MemoryMap *memory_map,
                              const Sample *sample, ContextTree *tree)
{
    unwinder->locator.memory_map = memory_map;
    unwinder->steps.count = 0;

    Unwinding *result = &unwinder->result;
    if (unwinder->builder)
        *result = process_rules_unwind(unwinder->builder, event, sample, tree, &unwinder->steps);
    else
        *result = binary_rules_unwind(unwinder->binary_rules, event, sample, tree, &unwinder->steps);

    result->steps = unwinder->steps.items;
    result->step_count = unwinder->steps.count;
    return result;
}

void fault_counts_merge(FaultCounts *into, const FaultCounts *from)
{
    for (size_t i = 0; i < SAMPLE_FAULT_COUNT; i++)
        into->samples[i] += from->samples[i];
    for (size_t i = 0; i < RANGE_FAULT_COUNT; i++)
        into->ranges[i] += from->ranges[i];
}

void fault_counts_note(const FaultCounts *counts, Notes *notes)
{
    static const char *const causes[SAMPLE_FAULT_COUNT] = {
        [SAMPLE_INCONSISTENT] =
            "samples that lack callers because their call chain and branch stack disagree",
        [SAMPLE_CUT] = "call chains cut short at a return address that follows no call",
        [SAMPLE_NO_ENTRIES] = "samples dropped because their branch stack is empty",
        [SAMPLE_OUTSIDE] = "samples dropped because none of their branches touches the target",
        [SAMPLE_NO_STACK] = "samples dropped because they have no address or call chain",
        [SAMPLE_IN_PROLOGUE] = "samples dropped because they were taken in a prologue or epilogue",
    };

    for (size_t i = SAMPLE_VALID + 1; i < SAMPLE_FAULT_COUNT; i++)
        notes_count(notes, counts->samples[i], "%s", causes[i]);
    for (RangeFault fault = 0; fault < RANGE_FAULT_COUNT; fault++)
        range_fault_note(notes, fault, counts->ranges[fault]);
}
