// A thread's shadow stack. It takes the events of the thread's flow in order, and moves through a context
// tree.
#pragma once

#include "unwind/resync.h"

// Whether the thread's flow is being traced, and if not, what can have happened to the stack meanwhile.
typedef enum {
    VISIBILITY_NONE_YET, // the thread's trace has not begun
    VISIBILITY_FOLLOWED,
    VISIBILITY_PAUSED,  // at a PSB, or in the kernel: only a signal handler can come between
    VISIBILITY_OUTSIDE, // in code that is not traced
    VISIBILITY_MISSING, // in code whose binary is missing
    VISIBILITY_LOST,    // trace was lost: any calls and returns can have happened
    VISIBILITY_HOLE,    // so much went untraced that none of the frames can be trusted
} FlowVisibility;

// All that a replay needs in order to continue from a point. Start with all zeros.
typedef struct {
    Place expected; // where flow should come back into the trace
    StackTip tip;
    ContextId transaction;  // the top frame when the open TSX transaction began
    uint32_t program;       // counts the process's execs
    uint32_t decision;      // the index of the next ResyncDecision
    DecisionId task_switch; // since the last instruction, the decision that may have switched tasks
    uint8_t visibility;     // FlowVisibility
    uint8_t leave_length;   // of the instruction that ends at `expected`; 0 after an interrupt
    bool was_replaced : 1;  // an exec has happened, and the new program has not run yet
    bool was_aborted : 1;   // the transaction has aborted, and its handler has not run yet
    bool is_far_return : 1; // flow left by the end of a handler, not by tracing being stopped
    bool has_jit : 1;       // the program has been seen to run generated code
    bool switched : 1;      // since the last instruction, frames were left that did not return
} StackState;

typedef struct {
    StackState state;
    StackFrames frames;
    const Image *image;
    GArray *decisions; // ResyncDecision
    Resync *resync;    // NULL in a replay
} Callstack;

// Starts a first pass, which fills `tree` and `decisions`. The stack owns neither.
void callstack_init(Callstack *stack, Graph *graph, ContextTree *tree, GArray *decisions);
// Starts a replay of part of the same flow, after the first pass. A replay only reads `tree` and `decisions`.
void callstack_init_replay(Callstack *stack, const Graph *graph, const ContextTree *tree,
                           const GArray *decisions, const StackState *state);
void callstack_clear(Callstack *stack);

// For events before FIRST_PASSIVE_EVENT.
void callstack_apply(Callstack *stack, const FlowEvent *event);

// Tells the stack that instructions have run under its top frame.
static inline void callstack_note_run(Callstack *stack)
{
    stack->state.tip.entered = false;
    stack->state.switched = false;
    stack->state.task_switch = NO_DECISION;
}
