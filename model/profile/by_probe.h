// Builds profiles that are keyed by pseudo probe.
#pragma once

#include "model/profile/context_groups.h"
#include "model/profile/profile.h"

// Both add what was lost to `notes`.
Profile *by_probe_flat(const TargetCounts *counts, Notes *notes);
Profile *by_probe_contexts(const TargetCounts *counts, bool infer_tail_calls, bool merge_cold, Notes *notes);

typedef struct {
    const Probe *probe;
    uint64_t count;
} ProbeHit;

// The probes that the group's ranges cover (ProbeHit, by address). `with_zeros` adds the other probes of the
// same functions. The caller frees the array.
GArray *context_group_probe_hits(const ContextGroup *group, Target *target, bool with_zeros);
