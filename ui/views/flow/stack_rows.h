// The rows of Flow's stack pane. A stack that is too deep for the pane has its recursion folded, so that the
// callers beyond it stay in sight.
#pragma once

#include "ui/views/flow/snapshot.h"

typedef struct {
    size_t frame;   // counted from the innermost
    size_t repeats; // how often the row's cycle of functions repeats; 1 if it is not folded
} StackRow;

// Replaces `rows` (StackRow), innermost first.
void stack_rows_make(GArray *rows, const FlowSnapshot *snapshot, size_t height);
// The row that shows the frame, or into which it is folded.
size_t stack_rows_find(const GArray *rows, size_t frame);
