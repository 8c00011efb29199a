// Reads the messages of all traced threads as one sequence, in order of time.
#pragma once

#include "record/software/collector_state.h"

// Takes the messages that were sent by `tsc`. Any later one waits, as its cause may not have been seen yet.
void inbox_read(Collector *collector, uint64_t tsc);
