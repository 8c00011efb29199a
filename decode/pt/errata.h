// The CPU's known tracing faults, as libipt lists them.
#pragma once

#include "decode/input/recording.h"

#include <intel-pt.h>

// For a CPU that libipt does not know, the workarounds that cannot harm a sound trace.
struct pt_errata errata_of(CpuModel cpu);
