// What changed between two recordings. Functions and contexts are matched by name, so the recordings may be
// of different builds.
#pragma once

#include "model/contexts/call_tree.h"

// One of the two recordings. The diff's names live as long as the sessions.
typedef struct {
    Session *session;
    const Selection *selection;
    Notes *notes; // gets what was lost
} DiffSide;

typedef struct {
    WeightUnit unit; // as in CountScope
    bool by_context; // a row per context, not per function
} DiffOptions;

typedef struct DiffRow DiffRow;

struct DiffRow {
    const char *name, *plain_name; // as in CallTreeNode
    const DiffRow *parent;         // the caller's row; NULL for an outermost frame, and in rows per function
    uint64_t old_weight, new_weight; // its own, without its callees'
    uint64_t old_calls, new_calls;
};

typedef struct {
    GPtrArray *rows; // const DiffRow *: those with weight or calls, the largest change of weight first
    WeightUnit unit;
    bool has_calls; // samples show none
    uint64_t old_total, new_total;
    GHashTable *all_rows; // owns the rows, as a set by parent and name
} Diff;

// Fails if the two are not weighed in one unit, as with PT against samples.
Diff *diff_collect(const DiffSide *old, const DiffSide *new, DiffOptions options, Progress *progress,
                   GError **error);
void diff_free(Diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

// Fails, naming both, unless the trees of the two sides can be compared.
bool diff_check_units(const Session *old, WeightUnit old_unit, const Session *new, WeightUnit new_unit,
                      GError **error);

// Adds one side's notes with its trace's name before each, since a loss in only one trace looks like a
// change.
void diff_add_notes(Notes *into, const Notes *notes, const Session *session);

// The row's stack, outermost first, as `folded` prints it. The caller frees it.
char *diff_row_context(const DiffRow *row);
