// The CPU's known tracing faults, as libipt lists them.
#pragma once

#include "decode/input/recording.h"

#include <intel-pt.h>

// A CPU that libipt does not know gets only the workarounds that cannot harm a correct trace.
struct pt_errata errata_of(CpuModel cpu);

// Erratum SKZ84, which libipt 2.0 lacks: in a virtual machine, a TMA can be corrupt and followed by a stray
// byte. True also for an unknown CPU, since a correct trace has no such packet.
bool errata_has_skz84(CpuModel cpu);
