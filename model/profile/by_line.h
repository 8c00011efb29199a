// Profiles by source line, for a target without probes.
#pragma once

#include "model/profile/context_groups.h"
#include "model/profile/profile.h"

// What was lost is added to `notes`.
Profile *by_line_flat(const TargetCounts *counts, Notes *notes);
Profile *by_line_contexts(const TargetCounts *counts, Notes *notes);

// Cuts the ranges where inlining changes, and groups the counters by the id of the body in `profile` that is
// their context. The root stands for a context that is not known.
ContextGroups *by_line_blocks(const TargetCounts *counts, Profile *profile);
