// Shows on the terminal how large a recording has grown. The terminal is the command's, so the meter leaves
// it for good once the command writes there, and comes back only if saving takes time after the command's
// end.
#pragma once

#include "record/base/observer.h"

// The observer must last until the meter stops. Any thread may call the other two, at any time.
void record_meter_start(const Observer *observer);
void record_meter_stop(void);
// Makes room for a line of ptview's own.
void record_meter_erase(void);
