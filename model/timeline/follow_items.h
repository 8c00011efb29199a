// Turns the selected flow into timeline items.
#pragma once

#include "model/timeline/item.h"
#include "model/work/progress.h"

// Gets each thread's items in the order of their ends, inner ones first; none is folded. It runs on any
// thread, one call at a time. Returning false ends the work, which still succeeds.
typedef bool TimelineVisitor(void *data, const TimelineItem *item);

// Fails as calls_follow() does. `notes` may be NULL.
bool timeline_follow(Session *session, const Selection *selection, TimelineVisitor *visit, void *data,
                     Notes *notes, Progress *progress, GError **error);

// A selection of one thread in the time [from, to). It keeps what `base` hides.
Selection *timeline_select_window(const Session *session, const Selection *base, uint32_t thread,
                                  uint64_t from, uint64_t to);
