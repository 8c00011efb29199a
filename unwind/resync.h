// Finds the stack again where its known frames do not explain the flow: at a thread's start, at a return to a
// caller from before the trace, after a gap, at a switch of stacks. These decisions rest on all that the
// thread did before, and may reshape its tree. So they are made once, in order, and recorded for any replay.
#pragma once

#include "unwind/stack_rules.h"

typedef enum {
    RESYNC_START,   // a thread's trace begins
    RESYNC_EXEC,    // a program begins, so there are no callers to find
    RESYNC_RETURN,  // a return goes to no known frame
    RESYNC_JUMP,    // a jump goes into the middle of a function that has no known frame
    RESYNC_RESUME,  // flow resumes in a function that has no known frame, after missing code
    RESYNC_LOST,    // flow resumes after lost trace
    RESYNC_LANDING, // a longjmp goes into a function that has several frames
    RESYNC_EXIT,    // the outermost known frame returns into code that is not traced
    RESYNC_STUB,    // the outermost known frame turns out to have been a stub
} ResyncCause;

typedef struct {
    ContextId top, anchor; // as in StackTip
    bool switched;         // the frames that were left did not return
} ResyncDecision;

typedef struct Resync Resync;

Resync *resync_new(Graph *graph, ContextTree *tree);
void resync_free(Resync *resync);

// `to` is where flow goes on; NO_BLOCK for RESYNC_EXIT.
ResyncDecision resync_decide(Resync *resync, ResyncCause cause, StackTip tip, BlockId to);

// The innermost frame, from `top` outwards, in which flow at the block could go on; ROOT_CONTEXT if none.
// The search ends at the first adoptive frame, unless `past_known` is set.
ContextId resync_find_frame(const StackFrames *frames, ContextId top, const Block *block, bool past_known);
