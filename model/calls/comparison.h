// Compares a call with another of the same function, by default a typical one: which callees and which code
// took the extra time.
#pragma once

#include "model/calls/call.h"
#include "model/work/progress.h"

typedef enum {
    SIDE_THIS,
    SIDE_TYPICAL, // or the call that the user chose in its place
    SIDE_COUNT,
} Side;

typedef struct {
    uint64_t calls, instructions;
    uint64_t elapsed, off_cpu, parked; // nanoseconds
} Cost;

// How much more was spent in this call than in the typical call.
int64_t cost_growth(const Cost costs[SIDE_COUNT], Measure measure);

// A function under its callers within the call, with all that the function called. Recursion is folded into
// the outermost level.
typedef struct {
    const char *name, *label; // the latter as overload_label() gives it
    uint32_t depth;           // 0 for the function that is compared
    Cost costs[SIDE_COUNT];
    Position first; // where it first ran in this call, if it did
} CalleeRow;

// A run of straight-line code.
typedef struct {
    Place place;
    Place middle;     // the instruction that names the row, as the first often belongs to a prologue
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
    // CalleeRow: a tree, depth first, each level sorted by growth. Below the direct callees, the rows that
    // explain under 1% of the difference are left out.
    GArray *callees;
    GArray *blocks; // BlockRow: those that ran more often in this call, by the instructions that they added
} Comparison;

// Both calls must be whole. Only these two calls are decoded. Of the selection, only the hidden frames
// matter.
Comparison *comparison_new(Session *session, const Selection *selection, const Call *call,
                           const Call *typical, Measure measure, Progress *progress, GError **error);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)
