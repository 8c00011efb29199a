// Line, function and branch coverage of all of a target's source, from exact counts.
//
// The compiler may make several copies of a line, by inlining, cloning or instantiating its function. Within
// a copy the line ran as often as its most frequent instruction, and the copies add up.
#pragma once

#include "model/profile/flat_counts.h"

typedef struct {
    uint32_t line;
    uint64_t count;
} CoveredLine;

typedef struct {
    uint32_t line;
    const char *name; // the linkage name, interned
    uint64_t calls;
} CoveredFunction;

// One conditional branch instruction.
typedef struct {
    uint32_t line;
    uint64_t runs, taken;
} CoveredBranch;

// Each array is by line.
typedef struct {
    char *path;
    GArray *lines;     // CoveredLine
    GArray *functions; // CoveredFunction
    GArray *branches;  // CoveredBranch
} CoveredFile;

// The source files (CoveredFile *) by path; none without debug info. The caller frees the array.
GPtrArray *coverage_collect(const FlatCounts *flat);
