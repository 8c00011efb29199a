// Counts a target's ranges and branches from LBR samples, on all cores.
#pragma once

#include "model/profile/target_counts.h"
#include "model/session/session.h"
#include "model/work/progress.h"

// Fails if the samples show that the target is not the binary that was recorded.
bool counts_from_samples(TargetCounts *counts, Session *session, const Selection *selection, uint32_t event,
                         Notes *notes, Progress *progress, GError **error);
