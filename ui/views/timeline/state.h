// The state of the Timeline view, for the view's own files, and the jobs that keep its charts up to date.
#pragma once

#include "model/timeline/timeline.h"
#include "ui/shell/shell.h"
#include "ui/shell/time_axis.h"
#include "ui/views/timeline/chart.h"

#define MOST_CHARTS 32

// What a set of charts shows.
typedef struct {
    uint64_t from, to, cell_ns;
    bool has_timeline;
    uint32_t thread_count;
    uint32_t threads[MOST_CHARTS];
} ChartQuery;

// Where the cursor should go once the charts have arrived.
typedef enum {
    AIM_NONE,
    AIM_TRUNK,     // the end of the chart's trunk
    AIM_WIDE,      // the chart_wide_item() of the item at the cursor's time
    AIM_CALL,      // `aimed_call`
    AIM_BACKWARDS, // the item before the cursor's, which was out of sight
    AIM_FORWARDS,
} CursorAim;

// One row of a chart on the screen, or with NO_INDEX for a depth, the chart's heading.
typedef struct {
    uint32_t thread, depth;
} ScreenRow;

typedef struct {
    Shell *shell;
    Session *session;

    Selection *asked; // the timeline_selection() that the timeline is of, or will be
    Job *building;
    Timeline *timeline; // or NULL
    char *failure;      // why there is no timeline, or NULL

    ChartQuery query; // that the charts are of, or will be
    Job *charting, *searching;
    GPtrArray *charts; // Chart; NULL before the first. They stay, at the new zoom, until new ones arrive.

    TimeAxis axis;
    GArray *zooms;             // TimeAxis: where Esc leads, the last first
    uint64_t fit_from, fit_to; // a time to zoom to once the width is known; equal if there is none
    bool shows_one_thread;
    uint32_t other_thread; // the only one to show beside the cursor's, or NO_INDEX for all
    guint top_rank;        // of the first chart, among the timeline's threads

    // The cursor is on the deepest item of at most this depth that contains the axis's cursor.
    uint32_t thread, depth;
    uint64_t item_start, item_end; // tell apart items that begin at the same time
    uint32_t climbed;              // how many levels the cursor went up, and may come down the same way
    CursorAim aim;
    Call aimed_call;

    Rect graph;   // the rows, as last drawn
    GArray *rows; // ScreenRow, likewise
} TimelineView;

// NULL if the thread has none.
Chart *timeline_view_chart(const TimelineView *view, uint32_t thread);
// The item under the cursor, or NULL.
const TimelineItem *timeline_view_item(const TimelineView *view);
// Puts the cursor on an item of its chart. Does nothing for NULL.
void timeline_view_point(TimelineView *view, const TimelineItem *item);
// The rank of the cursor's thread among the timeline's.
guint timeline_view_rank(const TimelineView *view);
bool timeline_view_is_selected(const TimelineView *view, const TimelineItem *item);

// Starts building the timeline of the shell's selection, unless that is done or under way.
void timeline_view_build(TimelineView *view);
// Starts charting the axis's window for up to `most` threads, or if that is done, moves the cursor to its
// aim.
void timeline_view_update_charts(TimelineView *view, guint most);
