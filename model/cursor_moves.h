// Longer moves of the cursor, in both directions. A function that returns false has left the cursor where it
// was: the flow ends first, or the work was cancelled.
#pragma once

#include "model/cursor.h"

// To the first step of the thread's next or previous execution with flow. From within an execution,
// backwards leads to its own first step.
bool cursor_step_execution(Cursor *cursor, Direction direction, Progress *progress);
