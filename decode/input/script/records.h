// The sideband lines of `perf script`, as --show-mmap-events and its kin print them.
#pragma once

#include "decode/input/script/line.h"
#include "decode/input/storage.h"

// `time` is the one that changes to tasks get. False if the line is damaged.
bool script_records_read(Recording *recording, const ScriptLine *line, uint64_t time);
