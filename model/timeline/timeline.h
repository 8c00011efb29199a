// Calls over time, at any zoom, in bounded memory.
//
// One pass over the flow builds the Timeline: every thread's items, folded to the finest resolution that fits
// a budget. A window whose cells are at least that long is answered from the Timeline alone. A closer window
// is short, so its flow is decoded again, and only the calls that reach beyond it come from the Timeline.
#pragma once

#include "model/timeline/item.h"
#include "model/work/progress.h"

// About 80 MB at the peak, while the items are folded again.
#define TIMELINE_BUDGET 200000

// It never changes once built, so any thread may read it.
typedef struct {
    Selection *selection;
    uint64_t resolution; // nanoseconds
    uint64_t start, end; // of all items
    GArray *threads;     // uint32_t: the threads that have items, in the schedule's order
    Notes *notes;

    // By thread; NULL for a thread without items.
    GArray **items;     // TimelineItem, as timeline_fold() leaves them
    uint32_t **callers; // per item, the index of the item that contains it, or NO_INDEX
    uint32_t thread_count;
} Timeline;

// The part of a selection that a timeline follows: its processes, threads and event, and what it hides. The
// timeline shows the surroundings of the rest.
Selection *timeline_selection(const Selection *selection);

// Takes a timeline_selection(), and keeps about `budget` items. Fails as calls_follow() does, or if the trace
// has no clock.
Timeline *timeline_new(Session *session, const Selection *selection, size_t budget, Progress *progress,
                       GError **error);
Timeline *timeline_ref(Timeline *timeline);
void timeline_unref(Timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_unref)

typedef struct {
    uint32_t thread;
    uint64_t from, to;
    uint64_t cell_ns; // items shorter than this are folded
} TimelineWindow;

// The items (TimelineItem) that touch the window, by depth and then by time. Neighbouring folded items are
// joined if they are alike, or both mixed. NULL if cancelled.
// `timeline` may be NULL while it is being built; calls that reach beyond the window are then partial.
GArray *timeline_window(Session *session, const Selection *selection, const Timeline *timeline,
                        TimelineWindow window, Progress *progress, GError **error);
