// Builds profiles that are keyed by source line, for a target without probes.
#pragma once

#include "model/profile/context_groups.h"
#include "model/profile/named_contexts.h"

// Both add what was lost to `notes`.
Profile *by_line_flat(const TargetCounts *counts, Notes *notes);
Profile *by_line_contexts(const TargetCounts *counts, bool merge_cold, Notes *notes);

// Cuts the ranges wherever the inline stack changes, and groups the counters by context. A group's context is
// one of `names`, and the root stands for an unknown context.
ContextGroups *by_line_groups(const TargetCounts *counts, NamedContexts *names);
