// The state of the Threads view, for the view's own files.
#pragma once

#include "model/overview/lanes.h"
#include "ui/shell/label.h"
#include "ui/shell/list.h"
#include "ui/shell/shell.h"
#include "ui/shell/time_axis.h"
#include "ui/views/threads/item_names.h"

typedef struct {
    Shell *shell;
    Session *session;
    LaneOptions options; // as the user wants them; `lanes` follows when its job ends
    Lanes *lanes;        // NULL at first
    Job *job;            // builds the lanes
    ItemNames item_names;
    bool follows_shell; // the cursor goes where another view pointed, once there are lanes

    List lane_list, item_list; // an item is an execution or a sample of the current lane
    bool items_have_focus;
    TimeAxis axis;
    Rect graph;            // the ruler and the lanes' cells, as last drawn
    uint64_t range_anchor; // where the range that is being chosen began, or NO_TIME
} Threads;

// NULL if there is no such lane, or none yet.
static inline const Lane *threads_lane(const Threads *view, size_t row)
{
    return view->lanes && row < view->lanes->lanes->len ? &g_array_index(view->lanes->lanes, Lane, row)
                                                        : NULL;
}

static inline bool threads_are_timed(const Threads *view)
{
    return view->session->start_time != NO_TIME;
}

Label threads_lane_name(const Threads *view, const Lane *lane);
// The time range that is being chosen: from the anchor to the cursor, including the whole cell of the later.
void threads_pending_range(const Threads *view, uint64_t *from, uint64_t *to);
