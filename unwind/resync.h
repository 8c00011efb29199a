// Finds the stack again where its known frames do not explain the flow: at a thread's start, at a return to a
// caller from before the trace, after a gap, at a switch of stacks. These decisions rest on all that the
// thread did before and may reshape its tree, so they are made once, in order, and kept as verdicts for any
// replay.
#pragma once

#include "unwind/stack_rules.h"

typedef enum {
    PUZZLE_START,   // a thread's trace begins
    PUZZLE_EXEC,    // a program begins, so there are no callers to find
    PUZZLE_RETURN,  // to no known frame
    PUZZLE_JUMP,    // into the middle of a function that has no known frame
    PUZZLE_RESUME,  // likewise, after code that could not be followed
    PUZZLE_LOST,    // likewise, after lost trace
    PUZZLE_LANDING, // a longjmp into a function that has several frames
    PUZZLE_EXIT,    // the outermost known frame returns out of sight
    PUZZLE_STUB,    // the outermost known frame turns out to have been a stub
} Puzzle;

typedef struct {
    ContextId top, anchor;
    bool switched; // the frames that were left did not return
} Verdict;

typedef struct Recovery Recovery;

Recovery *recovery_new(Graph *graph, ContextTree *tree);
void recovery_free(Recovery *recovery);

// `to` is where flow goes on; NO_BLOCK for PUZZLE_EXIT.
Verdict recovery_decide(Recovery *recovery, Puzzle puzzle, StackTip tip, BlockId to);

// The innermost frame, from `top` outwards, in which flow at the block could go on; ROOT_CONTEXT if none.
// It looks no further than the known frames unless told to.
ContextId recovery_find_frame(const Frames *frames, ContextId top, const Block *block, bool past_known);
