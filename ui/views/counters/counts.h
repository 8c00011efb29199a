// The counts of one binary for one selection, shared by the view and its jobs.
#pragma once

#include "model/counters/binary_counts.h"
#include "model/stacks/source_text.h"

typedef struct {
    Session *session;
    Selection *selection;
    const BinaryInfo *binary; // NULL if none could be chosen
    GPtrArray *binaries;      // const BinaryInfo *: all that were found
    char *failure;            // why there are no counts, or NULL

    GArray *functions; // CountedFunction: those that ran, heaviest first, and then the others
    size_t ran;
    uint64_t instructions;
    Coverage coverage; // of the others
    Notes *notes;

    GMutex lock; // for `probe_counts`, on which a superseded job may still be working
    BinaryCounts *probe_counts;
    SourceTexts *sources;
} Counts;

// On a worker. For UNMAPPED_BINARY it chooses the binary. Never NULL.
Counts *counts_collect(Session *session, const Selection *selection, BinaryId id, Progress *progress);
Counts *counts_ref(Counts *counts);
void counts_unref(Counts *counts);

typedef struct {
    ContextId context;
    uint64_t count;
    char *text;
} ContextRow;

// On a worker. ContextRow, highest first: the contexts in which an instruction ran. The caller frees the
// array.
GArray *counts_list_contexts(Counts *counts, Place function, Place place);
