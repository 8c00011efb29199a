// Counts the ranges and branches that a selection ran in one binary, from whichever source the recording has.
#pragma once

#include "model/profile/target_counts.h"
#include "model/session/session.h"
#include "model/work/progress.h"

typedef struct {
    Binary *binary;
    Place function; // NO_PLACE, or the entry of the only function whose counts are needed
    bool with_stacks;
} TargetQuery;

// Adds what was lost to `notes`. Empty counts are no error. A source without ranges is, and so is a binary
// that is missing or wrong. The session must outlive the counts.
TargetCounts *target_counts_collect(Session *session, const Selection *selection, const TargetQuery *query,
                                    Notes *notes, Progress *progress, GError **error);

// Fails, and says why, if no range or branch arrives in the target.
bool target_counts_check_filled(const TargetCounts *counts, Session *session, const Selection *selection,
                                GError **error);
