// Gives each source line of a function a count, by choosing the instruction that stands for the line.
//
// A line takes the count of the most frequent of its own instructions. A line that only calls an inlined
// function has none, and takes the count of the first instruction inlined there: later ones may be in a loop.
// Each inlined copy of a function is counted apart.
#pragma once

#include "decode/binary/debug_info.h"
#include "model/counters/binary_counts.h"

typedef struct {
    uint32_t line;
    size_t instruction; // an index into FunctionCounts.instructions
} CountedLine;

// The lines of one copy of a function that lie in one file.
typedef struct {
    SourceStack stack; // the copy's own frame comes last, after the frames that it is inlined into
    GArray *lines;     // CountedLine, by line
} SourceCopy;

typedef struct {
    GPtrArray *copies; // SourceCopy, in the order of their first instructions; empty without debug info
    GPtrArray
        *owners; // per instruction: the SourceCopy that contains its own line, or NULL if it has no line
} LineCounts;

// `function` must be a function of `binary`.
LineCounts *line_counts_new(Binary *binary, const FunctionCounts *function);
void line_counts_free(LineCounts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineCounts, line_counts_free)
