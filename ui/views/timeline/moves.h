// Moves the Timeline view's cursor and window.
#pragma once

#include "ui/views/timeline/state.h"

// Puts the cursor on the deepest item of the thread at this time.
void timeline_go_to_time(TimelineView *view, uint32_t thread, uint64_t time);
// These zoom when the view is next drawn, which tells the width.
void timeline_show_time(TimelineView *view, uint64_t from, uint64_t to);
void timeline_show_call(TimelineView *view, const Call *call);
// False if no call, range or time is selected.
bool timeline_show_selection(TimelineView *view);

// Both return false for an action that is none of theirs. The first needs no chart.
bool timeline_move_window(TimelineView *view, Action action);
bool timeline_move_cursor(TimelineView *view, const TimelineItem *item, Action action);

// As in ViewType. A click picks an item, the wheel zooms at the mouse, and a drag zooms to its time.
bool timeline_take_mouse(void *data, const Mouse *mouse);
void timeline_take_drag(void *data, const Mouse *from, const Mouse *to);
