// The moves of a debugger, in both directions. A function that returns false has left the cursor where it
// was: the flow ends first, or the work was cancelled. Moves that compare stack depths wait for the thread to
// be indexed if they have to leave a partial span.
#pragma once

#include "model/cursor/cursor.h"

// To the start of the next or previous row that lies in no call made from here. When rows are calls, that is
// the next call at this depth or less.
bool cursor_step_over(Cursor *cursor, Granularity granularity, Direction direction, Progress *progress);

// To the first step after the frame has ended, or to the instruction that began it. The frame is the current
// one, or the one that lies that many callers further out.
bool cursor_step_out(Cursor *cursor, uint32_t callers, Direction direction, Progress *progress);

// To the frame's last or first step, or as far as the flow goes.
bool cursor_to_frame_edge(Cursor *cursor, Direction direction, Progress *progress);

// From an event to the nearest instruction. On an instruction, the cursor stays.
bool cursor_to_instruction(Cursor *cursor, Direction direction, Progress *progress);

// To the first step of the thread's next or previous execution with flow. From within an execution,
// backwards leads to its own first step.
bool cursor_step_execution(Cursor *cursor, Direction direction, Progress *progress);

typedef enum {
    ENDING_PLAIN,
    ENDING_INTERRUPTED, // an instruction could not run, as after a fault or a fatal signal
    ENDING_WILD_BRANCH, // the last instruction branched to an address at which nothing is mapped
} Ending;

// From a thread's last step to the step that is to blame for its end, where the trace tells.
Ending cursor_to_culprit(Cursor *cursor);
