// The CPU's known tracing faults, as libipt lists them.
#pragma once

#include "decode/input/recording.h"

#include <intel-pt.h>

// A CPU that libipt does not know gets only the workarounds that cannot harm a correct trace.
struct pt_errata errata_of(CpuModel cpu);
