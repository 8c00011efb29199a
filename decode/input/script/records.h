// The sideband lines of `perf script`, as --show-mmap-events and its kin print them.
#pragma once

#include "decode/input/script/line.h"
#include "decode/input/storage.h"

// Adds the line's record to the recording, with `time` for a change to a task. False if the line is damaged.
bool script_records_read(Recording *recording, const ScriptLine *line, uint64_t time);
