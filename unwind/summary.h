// Unwinds a span without knowing its callers, so that spans can be unwound on all cores. A summary contains
// the span's own contexts with their counts and, in order, the events that need the callers. Joining a
// thread's summaries in order gives the same result as one pass over the thread's events.
#pragma once

#include "unwind/block_counter.h"
#include "unwind/merged_sites.h"
#include "unwind/stack_rules.h"

typedef struct Summary Summary;

// One thread at a time may use a summariser.
typedef struct Summariser Summariser;

// With a filter, which must outlive the summariser, summaries also count ranges and branches.
Summariser *summariser_new(const Graph *graph, const BlockFilter *filter);
void summariser_free(Summariser *summariser);

// Sets the merged sites, or NULL, for the summaries to come. No summary may be open.
void summariser_merge_sites(Summariser *summariser, const MergedSites *sites);

// Adds a thread's next span to the open summary. Contexts that several spans share are then joined only once.
void summariser_add(Summariser *summariser, const Flow *flow, const FlowSpan *span);
// The size of the open summary, which is about its number of contexts.
size_t summariser_rows(const Summariser *summariser);
// Closes the summary. NULL if no span was added. From then on no FragmentId is in use.
Summary *summariser_take(Summariser *summariser);
void summary_free(Summary *summary);
