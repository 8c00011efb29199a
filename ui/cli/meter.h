// The progress meter: one line on standard error. It appears only on a terminal, and only once the work has
// taken a noticeable time.
#pragma once

#include "model/work/progress.h"

// The progress must last until the meter stops.
void meter_start(const Progress *progress);
// Erases the line and draws no more. Stopping twice is harmless, but only one thread may call at a time.
void meter_stop(void);
// Erases the line from a signal handler, for a process that is about to end.
void meter_erase(void);
