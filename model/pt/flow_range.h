// What a selection keeps of the PT flow, contexts aside. For the model's own use.
#pragma once

#include "model/pt/trace.h"
#include "model/pt/walk.h"

typedef struct Extent {
    const Session *session;
    const Selection *selection;
    const Span *from, *to; // those that hold the selection's positions, or NULL
    bool *threads;         // per thread: it has a selected execution that could have flow
    bool cuts_executions;  // by time or position
    bool cuts_threads;     // likewise, or by leaving out some of a thread's executions
} Extent;

// Fails if the selection's positions are not two of one thread, in order.
bool extent_init(Extent *extent, Session *session, const Selection *selection, GError **error);
void extent_clear(Extent *extent);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Extent, extent_clear)

bool extent_has_execution(const Extent *extent, uint32_t execution);

// Whether some of an execution's flow may be selected, by its block's offset and its times.
bool extent_may_have(const Extent *extent, uint32_t execution, uint64_t offset, TimeWindow times);

// False if nothing of the span is kept.
bool extent_slice(const Extent *extent, const Span *span, Slice *slice);

// How many of a run's instructions the slice leaves out at its start, and how many it keeps.
static inline unsigned slice_skipped(const Slice *slice, const Run *run)
{
    return slice->first_step > run->step ? slice->first_step - run->step : 0;
}

static inline unsigned slice_kept(const Slice *slice, const Run *run)
{
    return MIN(run->instructions, slice->end_step - run->step) - slice_skipped(slice, run);
}
