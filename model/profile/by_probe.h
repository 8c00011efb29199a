// Profiles by pseudo probe.
#pragma once

#include "model/profile/context_groups.h"
#include "model/profile/profile.h"

// What was lost is added to `notes`.
Profile *by_probe_flat(const TargetCounts *counts, Notes *notes);
Profile *by_probe_contexts(const TargetCounts *counts, bool infer_tail_calls, Notes *notes);

typedef struct {
    const Probe *probe;
    uint64_t count;
} ProbeHit;

// ProbeHit, by address: the probes that the block's ranges cover, and `with_zeros` the others of their
// functions. The caller frees the array.
GArray *context_group_probe_hits(const ContextGroup *group, Target *target, bool with_zeros);
