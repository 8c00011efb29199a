// A thread's shadow stack: follows the events of its flow, in order, through a context tree.
#pragma once

#include "unwind/resync.h"

typedef enum {
    VISIBILITY_NONE_YET,
    VISIBILITY_FOLLOWED,
    VISIBILITY_PAUSED,  // at a PSB, or in the kernel: only a signal handler can come between
    VISIBILITY_OUTSIDE, // in code that is not traced
    VISIBILITY_MISSING, // in code that is missing
    VISIBILITY_LOST,
} FlowVisibility;

// All that a replay needs in order to go on from a point. Start with all zeros.
typedef struct {
    Place expected; // where flow should come back into sight
    StackTip tip;
    ContextId transaction; // the top when the open transaction began
    uint32_t program;
    uint32_t decision;  // the next one's index
    uint8_t visibility; // FlowVisibility
    uint8_t leave_length;
    bool was_replaced : 1, was_aborted : 1;
    bool switched : 1; // since the last instruction, frames were left that did not return
} StackState;

typedef struct {
    StackState state;
    StackFrames frames;
    const Image *image;
    GArray *decisions; // ResyncDecision
    Resync *resync;    // NULL in a replay
} Callstack;

// Starts a first pass, which fills the tree and the verdicts. It owns neither.
void callstack_init(Callstack *stack, Graph *graph, ContextTree *tree, GArray *decisions);
// Goes over part of the same flow again, once the first pass has ended. Changes neither tree nor verdicts.
void callstack_init_replay(Callstack *stack, const Graph *graph, const ContextTree *tree,
                           const GArray *decisions, const StackState *state);
void callstack_clear(Callstack *stack);

// For events before FIRST_PASSIVE_EVENT.
void callstack_apply(Callstack *stack, const FlowEvent *event);

// Instructions have run under the top frame.
static inline void callstack_note_run(Callstack *stack)
{
    stack->state.tip.entered = false;
    stack->state.switched = false;
}
