// Finds the stack again where its known frames do not explain the flow: at a thread's start, at a return to a
// caller from before the trace, after a gap, at a switch of stacks. These decisions rest on all that the
// thread did before, and may reshape its tree. So they are made once, in order, and recorded for any replay.
#pragma once

#include "unwind/resync_decision.h"
#include "unwind/stack_rules.h"

typedef enum {
    RESYNC_START,  // a thread's trace begins
    RESYNC_HOLE,   // flow resumes after a gap that may be long
    RESYNC_EXEC,   // a program begins, so there are no callers to find
    RESYNC_RETURN, // a return goes to no known frame
    RESYNC_SWITCH, // a jump or return may go to another stack, or to one of several frames of a function
    RESYNC_RESUME, // flow resumes in a function that has no known frame, after missing code
    RESYNC_LOST,   // flow resumes after lost trace
    RESYNC_KERNEL, // tracing stopped in the kernel, and starts again elsewhere in the kernel
    RESYNC_EXIT,   // the outermost known frame returns into code that is not traced
    RESYNC_STUB,   // the outermost known frame turns out to have been a stub
} ResyncCause;

typedef struct Resync Resync;

Resync *resync_new(Graph *graph, ContextTree *tree, GArray *decisions);
void resync_free(Resync *resync);

// Appends a ResyncDecision to the decisions. `to` is where flow goes on; NO_BLOCK for RESYNC_EXIT.
void resync_decide(Resync *resync, ResyncCause cause, StackTip tip, BlockId to);
