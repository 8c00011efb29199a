// Groups a target's counts by their chains of calls, with recursion compressed, and names the context of a
// probe under such a chain.
#pragma once

#include "model/profile/context_groups.h"

typedef struct ProbeContexts ProbeContexts;

// Contexts from PT hold their tail calls already, so none are inferred there.
ProbeContexts *probe_contexts_new(const TargetCounts *counts, bool infer_tail_calls);
void probe_contexts_free(ProbeContexts *contexts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProbeContexts, probe_contexts_free)

const ContextGroups *probe_contexts_blocks(const ProbeContexts *contexts);

// Goes on to a block, and gives the addresses (uint64_t) of its calls, outermost first.
const GArray *probe_contexts_enter(ProbeContexts *contexts, const ContextGroup *group);

// The frames (Site) of a probe in the block that was entered. They hold until the next call.
// `is_truncated` tells whether a call without a probe has cut them short.
const GArray *probe_contexts_sites(ProbeContexts *contexts, const Probe *probe, bool *is_truncated);
