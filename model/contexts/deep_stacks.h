// Folds very deep stacks, as of a stack overflow. Formats that list each stack in full would otherwise grow
// with the square of the depth.
#pragma once

#include "model/contexts/context_counts.h"

#define MAX_UNFOLDED_DEPTH 2000

bool deep_stacks_exist(const ContextTree *tree);

// Keeps each stack's outermost MAX_UNFOLDED_DEPTH frames. Deeper frames go under a FRAME_OMITTED, with all
// recursion taken out. The innermost function stays, so each function's own weight and the total stay exact.
void deep_stacks_fold(ThreadCounts *part);

// Warns of the weight in the part whose stacks were folded in any way to save memory.
void deep_stacks_note(const ThreadCounts *part, Notes *notes);
