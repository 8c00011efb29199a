// What one call did that another did not.
#pragma once

#include "model/calls/call.h"
#include "model/work/progress.h"

typedef enum {
    SIDE_THIS,
    SIDE_TYPICAL,
    SIDE_COUNT,
} Side;

typedef struct {
    uint64_t calls, instructions;
    uint64_t elapsed, off_cpu; // nanoseconds
} Cost;

// How much more it took in this call than in the typical one.
int64_t cost_growth(const Cost costs[SIDE_COUNT], Measure measure);

// A function under its callers within the call, with all that it called. Recursion is folded into the
// outermost level.
typedef struct {
    const char *name;
    uint32_t depth; // 0 for the function that is compared
    Cost costs[SIDE_COUNT];
    Position first; // where it first ran in this call, if it did
} CalleeRow;

// A run of straight-line code.
typedef struct {
    Place place;
    Place middle;     // the instruction that names it, as the first is often a prologue's
    const char *name; // the innermost function there, inlined or not
    const char *file; // NULL when unknown
    uint32_t line;
    char *source;           // that line's text, or NULL
    Cost costs[SIDE_COUNT]; // `calls` counts how often it ran. It has no times.
    Position first;
} BlockRow;

// Names live as long as the session.
typedef struct {
    Call calls[SIDE_COUNT];
    // CalleeRow: a tree, depth first, each level by growth. Below the direct callees it leaves out what
    // explains
    // under 1% of the difference.
    GArray *callees;
    GArray *blocks; // BlockRow: those that ran more in this call, by the instructions that this added
} Comparison;

// Both calls are whole. Decodes only them.
Comparison *comparison_new(Session *session, const Call *call, const Call *typical, Measure measure,
                           Progress *progress, GError **error);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)
