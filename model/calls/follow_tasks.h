// The follower's part in a switch of user-level threads: it hands the calls of the task that is left to
// parked_calls.h, and opens the frames of the task that goes on.
#pragma once

#include "model/calls/open_calls.h"

// Takes the run if it goes on in another task, or shows the running task to be another than it seemed.
// Otherwise returns false, and does nothing.
bool follow_tasks_take_switch(Follower *follower, const Slice *slice, const Run *run);
// The thread's selected flow ends. Its task may still go on in another thread.
void follow_tasks_end_stretch(Follower *follower);
