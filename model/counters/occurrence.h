// Finds a moment at which an instruction ran in a given context: the way from a counter back to the trace.
#pragma once

#include "model/session/session.h"
#include "model/stacks/frames.h"
#include "model/work/progress.h"

typedef struct {
    Place place;
    // The context, as binary_counts_stack() and binary_counts_pattern() give it. NULL for any.
    const GArray *stack;
    const char *pattern;
} OccurrenceQuery;

typedef struct {
    bool is_sample;
    Position position;   // in PT
    size_t sample;       // otherwise: an index into the recording's samples,
    uint32_t occurrence; // and which of its runs of the instruction, from 1 for the oldest
} Occurrence;

// Finds the selection's first occurrence whose frames in the instruction's binary are exactly `query->stack`.
// Where counting inferred or dropped frames there may be none. Then it finds the first occurrence that
// matches `query->pattern`, and fails if there is none either.
bool occurrence_find(Session *session, const Selection *selection, const OccurrenceQuery *query,
                     Occurrence *found, Progress *progress, GError **error);
