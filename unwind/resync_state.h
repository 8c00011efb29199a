// What the files of the resync share: the thread's state, and ways to add frames whose calls were not traced.
#pragma once

#include "unwind/suspended_stacks.h"

typedef struct Resync {
    Graph *graph;
    StackFrames frames;
    GArray *decisions; // ResyncDecision; the last is the one being made
    unsigned adoptive_count;
    GHashTable *calls_before; // by BlockId: the cached result of graph_call_before()
    GHashTable *swaps_stacks; // by BlockId: the cached result of graph_swaps_stacks()

    ContextId before_loss;    // the innermost frame that was still trusted when trace was last lost
    GHashTable *sole_callers; // by function: the only function that has called it, or NULL if several have
    GHashTable *jumped_to;    // a set of the functions that have been entered by a tail call
    ContextId noted;          // the two tables cover the contexts with lower ids

    ContextId scheduler; // the kernel's frame to which flow is on its way back after a context switch

    // User-level threads.
    SuspendedStacks *suspended;
    ContextId base;         // of the running stack, as in TaskStack
    ContextId unidentified; // the outermost frame of a resumed task, while it is not known which task that is
    GHashTable *switch_places; // a set of the places at which another task has been seen to go on
    Place last_landing;        // where the last switch went on
    bool has_switched;         // the thread is known to use several stacks
    bool has_tasks;            // it has also started or resumed one
} Resync;

// Adding a frame may move the result.
static inline Context *resync_frame(const Resync *resync, ContextId id)
{
    return &resync->frames.tree->contexts[id];
}

// A decision that trusts `top` alone: its callers are uncertain.
ResyncDecision resync_decision_for(const Resync *resync, ContextId top, bool switched);

// The block whose call returns to `site`, or NO_BLOCK.
BlockId resync_call_before(Resync *resync, BlockId site);

// Whether the function that begins with the block parks its caller.
bool resync_swaps_stacks(Resync *resync, BlockId entry);

bool resync_can_adopt(const Resync *resync);

// Adds a frame of the block's function, whose call was not traced.
ContextId resync_add_unseen_frame(Resync *resync, ContextId parent, const Block *block, bool may_adopt);

// The frame that stands for the unknown frames between `top` and what runs now. A stack that has `max_gaps`
// such frames reuses its innermost.
ContextId resync_gap_frame(Resync *resync, ContextId top, unsigned max_gaps);

// Whether `outer` is `frame` or one of its callers.
bool resync_is_within(const Resync *resync, ContextId frame, ContextId outer);

// Lost trace can hide any number of calls and returns. A frame from before the loss is trusted only if its
// function, and each function further out, has only ever had one caller. Returns the innermost such frame
// from `top` outwards.
ContextId resync_innermost_trusted(Resync *resync, ContextId top);

// Makes `caller` the caller of the adoptive frame `orphan`, which has returned to the block `to`.
void resync_adopt(Resync *resync, ContextId orphan, ContextId caller, BlockId to);
