// Contexts for a profile by probe. Groups a target's counts by their chain of calls, with recursion
// compressed, and names the context of a probe under such a chain.
#pragma once

#include "model/profile/context_groups.h"

typedef struct ProbeContexts ProbeContexts;

// Contexts from PT already contain their tail calls, so none are inferred for them.
ProbeContexts *probe_contexts_new(const TargetCounts *counts, bool infer_tail_calls);
void probe_contexts_free(ProbeContexts *contexts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProbeContexts, probe_contexts_free)

ContextGroups *probe_contexts_groups(const ProbeContexts *contexts);

// Makes a group the current one, and returns the addresses (uint64_t) of its calls, outermost first.
const GArray *probe_contexts_enter(ProbeContexts *contexts, const ContextGroup *group);

// The frames (Site) of a probe in the current group, valid until the next call. `is_truncated` tells whether
// the outer frames were cut off at a call that has no probe.
const GArray *probe_contexts_sites(ProbeContexts *contexts, const Probe *probe, bool *is_truncated);
