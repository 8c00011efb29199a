// Keeps recursion from filling a context tree. A function that calls itself from two sites has twice as many
// contexts at each level, although its stacks differ only in those sites. So the unwinder is told that all of
// those calls came from one of the sites, and return there. Depths, names and counts stay exact; which site a
// call came from is lost.
#pragma once

#include "decode/pt/flow.h"
#include "unwind/context_tree.h"

// A thread may have this many contexts before any of its call sites are merged.
#define CONTEXTS_BEFORE_MERGING 500000

// It never changes, and any thread may read it.
typedef struct MergedSites MergedSites;

// The sites of `known`, which may be NULL, and those of the recursion in the tree, which need not be sealed.
// NULL unless merging them would shrink the tree to a small part of its size.
MergedSites *merged_sites_find(const MergedSites *known, Graph *graph, const ContextTree *tree);
void merged_sites_free(MergedSites *sites);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MergedSites, merged_sites_free)

// The event as the unwinder should see it.
FlowEvent merged_sites_apply(const MergedSites *sites, const FlowEvent *event);

// Sets Context.is_merged in a finished tree that was built with these sites.
void merged_sites_mark(const MergedSites *sites, ContextTree *tree);
