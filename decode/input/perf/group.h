// The members of a sampled group, as in `-e '{cycles,instructions}:S'`. Only the leader writes samples, but
// each has the counts of all members. As in perf, it is also a sample of every member whose count has grown.
#pragma once

#include "decode/input/perf/sample.h"

typedef struct {
    uint64_t location;       // of the leader's sample
    uint64_t period;         // by how much the member's count has grown
    uint32_t leader, member; // indexes of events
} MemberSample;

typedef struct {
    GArray *samples;         // MemberSample
    GHashTable *last_counts; // from an event's id, and for an inherited event also a thread
} PerfGroups;

void perf_groups_init(PerfGroups *groups);
void perf_groups_clear(PerfGroups *groups);

// Appends to `samples` for the leader's sample at `location`. Samples must come in the file's order.
void perf_groups_read(PerfGroups *groups, const PerfAttrs *attrs, uint32_t leader, const PerfSample *fields,
                      uint64_t location);
