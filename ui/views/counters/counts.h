// What the Counters view knows of one binary for one selection. The view and its jobs share it by reference.
#pragma once

#include "model/counters/function_list.h"
#include "model/stacks/source_text.h"

typedef struct {
    Session *session;
    Selection *selection;
    const BinaryInfo *binary; // NULL if none could be chosen
    GPtrArray *binaries;      // const BinaryInfo *: all that can be counted
    char *failure;            // why there are no counts, or NULL

    FunctionList *list; // without functions after a failure
    Notes *notes;

    GMutex lock; // guards the two below, on which a superseded job may still be working
    BinaryCounts *binary_counts;
    SourceTexts *sources;
} Counts;

// Runs on a worker. For UNMAPPED_BINARY it chooses the binary. Never NULL: an error is kept in `failure`.
Counts *counts_collect(Session *session, const Selection *selection, BinaryId id, Progress *progress);
Counts *counts_ref(Counts *counts);
void counts_unref(Counts *counts);

typedef struct {
    ContextId context;
    uint64_t count;
    char *text;
} ContextRow;

// Runs on a worker. The contexts (ContextRow, highest first) in which an instruction ran. The caller frees
// the array.
GArray *counts_list_contexts(Counts *counts, Place function, Place place);
