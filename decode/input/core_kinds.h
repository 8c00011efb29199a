// On a CPU with several kinds of core, perf opens an event once for each kind. Their samples belong together.
#pragma once

#include "decode/input/recording.h"

// Appends a combined Event for each set of sampled events that differ only in the kind of core, as
// "cpu_atom/cycles/u" and "cpu_core/cycles/u" do. It is named without the core: "cycles:u".
void core_kinds_combine_events(Recording *recording);
