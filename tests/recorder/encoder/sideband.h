// The records in which the kernel describes tasks, their mappings and their switches.
#pragma once

#include "tests/recorder/encoder/perf_file.h"
#include "tests/recorder/encoder/run.h"

void sideband_name(Origin origin, const char *name, bool is_exec);
void sideband_map(Origin origin, const Mapping *mapping, uint32_t copy);
void sideband_fork(Origin parent, int32_t pid, int32_t tid);
void sideband_exit(Origin origin);

// `other` is the task before or after; only CPU-wide records name it. The idle task has tid 0.
void sideband_switch_in(Origin origin, Origin other);
void sideband_switch_out(Origin origin, Origin other, bool preempted);
