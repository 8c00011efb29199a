// Counts a target's ranges and branches exactly, from the tally of a PT selection.
#pragma once

#include "model/profile/target_counts.h"

// `function` is as in TargetQuery. Fails if the trace shows that the target is not the binary that was
// recorded.
bool counts_from_trace(TargetCounts *counts, Session *session, const Selection *selection, Place function,
                       Notes *notes, Progress *progress, GError **error);
