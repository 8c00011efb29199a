// The schedule as lanes over time: one for each thread or CPU, with its executions or its samples as items.
// Building takes one pass; then any time range of a lane is measured by binary search.
#pragma once

#include "model/pt/flow_stats.h"

typedef struct {
    bool by_cpu;
    bool all_tasks;  // also those with neither flow nor samples
    bool of_samples; // the items are the samples of `event`, not executions
    uint32_t event;
} LaneOptions;

typedef struct {
    uint32_t thread; // NO_INDEX in a CPU's lane
    int32_t cpu;
    GArray *items;               // uint32_t indexes of executions or of samples, by time
    uint64_t *ns_before;         // per execution, and after the last: how long the earlier ones ran
    uint64_t running_ns;         // of all executions, less the recorder's pauses
    uint64_t longest_ns;         // of one execution
    uint64_t instructions, gaps; // 0 without flow stats
    uint64_t samples;            // of all events
} Lane;

typedef struct {
    const Session *session;
    const FlowStats *stats; // or NULL
    LaneOptions options;
    GArray *lanes;       // Lane
    uint64_t start, end; // of all items, half-open; NO_TIME if the trace is untimed
} Lanes;

// The session and the stats, which are those of the whole trace or NULL, must outlive the result.
Lanes *lanes_new(const Session *session, const FlowStats *stats, LaneOptions options);
void lanes_free(Lanes *lanes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lanes, lanes_free)

typedef struct {
    uint64_t start, end; // equal for a sample. An unknown bound is that of the flow, or else of the trace.
    uint32_t index;      // of the execution or sample
    uint32_t thread;
    bool is_vague; // the thread may have been off the CPU in between, as neither bound is known
} LaneItem;

LaneItem lane_item(const Lanes *lanes, const Lane *lane, size_t row);
// The row of the first item that runs at `time` or later; the item count if there is none.
size_t lane_find(const Lanes *lanes, const Lane *lane, uint64_t time);

typedef struct {
    size_t first_row, count; // the items that the range touches
    uint64_t running_ns;
} LaneStretch;

LaneStretch lane_measure(const Lanes *lanes, const Lane *lane, uint64_t from, uint64_t to);
