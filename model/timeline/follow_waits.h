// Follows calls for a picture of time, in which a thread that waits is still in its calls.
#pragma once

#include "model/calls/follow.h"

// As calls_follow(), which sees a wait only between two selected instructions. This adds:
// - the wait of a thread that blocks for good (last_wait.h);
// - the time between each edge of the selected time and a thread's nearest instruction (time_edges.h).
// So a selected time gives what the whole trace gives, cut to that time. The watcher must have `enter`.
bool calls_follow_with_waits(Session *session, const Selection *selection, const CallWatcher *watcher,
                             Notes *notes, Progress *progress, GError **error);
