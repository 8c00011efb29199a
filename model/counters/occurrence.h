// Finds a time at which an instruction ran in a given context: the way from a counter back to the trace.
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

// The selection's first hit with just that stack in the instruction's binary. Where counting has inferred or
// dropped frames there may be none, and then it is the first that the pattern matches. Fails without either.
bool occurrence_find(Session *session, const Selection *selection, const OccurrenceQuery *query,
                     Occurrence *found, Progress *progress, GError **error);
