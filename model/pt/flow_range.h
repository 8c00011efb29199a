// A selection resolved against the PT flow: which threads, executions and parts of spans it keeps. Context
// patterns are not applied here. For the model's own use.
#pragma once

#include "model/pt/span.h"
#include "model/pt/trace.h"

// The part of a span that a selection keeps. model/stacks/context_filter.h applies the context patterns.
typedef struct {
    const Span *span;
    size_t first_run, end_run;     // not empty
    uint32_t first_step, end_step; // positions can cut into the first and the last of those runs
} Slice;

typedef struct {
    const Session *session;
    const Selection *selection;
    const Span *from, *to; // the spans that contain the selection's positions, or NULL
    bool *threads;         // per thread: it has a selected execution that could have flow
    bool cuts_executions;  // a time or a position may select only part of an execution
    bool cuts_threads;     // the same, or only some of a thread's executions are selected
} FlowRange;

// Fails if the selection's positions are in different threads or in the wrong order.
bool flow_range_init(FlowRange *flow_range, Session *session, const Selection *selection, GError **error);
void flow_range_clear(FlowRange *flow_range);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlowRange, flow_range_clear)

bool flow_range_has_execution(const FlowRange *flow_range, uint32_t execution);

// Whether some of an execution's flow may be selected, by its block's offset and its times.
bool flow_range_may_have(const FlowRange *flow_range, uint32_t execution, uint64_t offset, TimeWindow times);

// Whether all of that flow is sure to be selected.
bool flow_range_has_all(const FlowRange *flow_range, uint32_t execution, uint64_t offset, TimeWindow times);

// False if nothing of the span is kept.
bool flow_range_slice(const FlowRange *flow_range, const Span *span, Slice *slice);

// How many of a run's instructions the slice leaves out at the run's start.
static inline unsigned slice_skipped(const Slice *slice, const Run *run)
{
    return slice->first_step > run->step ? slice->first_step - run->step : 0;
}

// How many of a run's instructions the slice keeps.
static inline unsigned slice_kept(const Slice *slice, const Run *run)
{
    return MIN(run->instructions, slice->end_step - run->step) - slice_skipped(slice, run);
}

// The part of a code run that a slice keeps.
typedef struct {
    Place first, last; // instructions
    Place target;      // where the last one branched to, or NO_PLACE
} KeptRange;

static inline KeptRange slice_kept_range(const Slice *slice, const Run *run)
{
    unsigned skipped = slice_skipped(slice, run), end = skipped + slice_kept(slice, run);
    if (skipped == 0 && end == run->instructions)
        return (KeptRange){.first = run->place, .last = run_last_place(run), .target = run->target};

    KeptRange kept = {.first = run->place, .target = end == run->instructions ? run->target : NO_PLACE};
    for (unsigned i = 0; i < skipped; i++)
        kept.first += run->lengths[i];
    kept.last = kept.first;
    for (unsigned i = skipped; i + 1 < end; i++)
        kept.last += run->lengths[i];
    return kept;
}
