// Counts a target's ranges and branches exactly, from the flow of a PT selection.
#pragma once

#include "model/profile/target_counts.h"
#include "model/session/session.h"
#include "model/work/progress.h"

// `function` is NO_PLACE, or the entry of the only function to count. Fails if the trace shows that the
// target is not the binary that was recorded.
bool counts_from_trace(TargetCounts *counts, Session *session, const Selection *selection, Place function,
                       Notes *notes, Progress *progress, GError **error);
