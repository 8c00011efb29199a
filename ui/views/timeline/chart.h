// One thread's flame chart: the timeline items of a window, in rows by depth.
#pragma once

#include "model/cursor/direction.h"
#include "model/timeline/timeline.h"

typedef struct {
    uint32_t thread;
    uint64_t from, to;  // the window
    GArray *items;      // TimelineItem, by depth and then by time
    GArray *row_starts; // guint: per depth the index of its first item, and then the count of all
} Chart;

// Takes over the result of timeline_window().
Chart *chart_new(TimelineWindow window, GArray *items);
void chart_free(Chart *chart);

uint32_t chart_row_count(const Chart *chart);
// The number of rows down to the last that has an item of at least this duration.
uint32_t chart_rows_with_items_of(const Chart *chart, uint64_t duration);
// The items of one depth. There are none below the last row.
const TimelineItem *chart_row(const Chart *chart, uint32_t depth, size_t *count);

// Each of these returns NULL if there is no such item.

// The deepest item of at most this depth that contains the time.
const TimelineItem *chart_item_at(const Chart *chart, uint32_t depth, uint64_t time);
// The item of this depth that lies nearest to the time.
const TimelineItem *chart_nearest(const Chart *chart, uint32_t depth, uint64_t time);
const TimelineItem *chart_caller(const Chart *chart, const TimelineItem *item);
// The item directly below `caller` with the longest member, counting only time within the window. Without a
// caller, the outermost such item.
const TimelineItem *chart_longest_callee(const Chart *chart, const TimelineItem *caller);
// The next item of the same depth.
const TimelineItem *chart_neighbour(const Chart *chart, const TimelineItem *item, Direction direction);
// The item of this call. If the call is folded away, it now stands for that item in place of the longest
// member.
const TimelineItem *chart_reveal_call(Chart *chart, const Call *call);
// The item itself, or else its innermost caller, that fills half the window; or if that is far longer than
// the window, such an item below it.
const TimelineItem *chart_wide_item(const Chart *chart, const TimelineItem *item);
// Follows the longest callees for as long as each takes most of its caller's width. That leads past the
// start-up code and the main loop, to where the chart begins to vary.
const TimelineItem *chart_trunk_end(const Chart *chart);
