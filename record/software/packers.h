// The threads that run the collector. Whichever is idle waits at the doorbell and runs the next round. Others
// join in only while there are more jobs than one can take, so a single core can do all without hand-overs.
#pragma once

#include "record/software/collector.h"

typedef struct Packers Packers;

// `finish` runs on one of the threads, when the recording has ended and all its jobs are written.
Packers *packers_start(Collector *collector, void (*finish)(void *data), void *data);

// Waits until no traced thread is left, or the recording has ended, but no longer than this.
void packers_await_exits(Packers *packers, gint64 microseconds);
// Ends the recording unless it has ended, waits until `finish` has run, and frees the packers.
void packers_stop(Packers *packers);
