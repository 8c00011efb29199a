// While a virtual machine runs, TSC packets contain the guest's time, which is the host's plus any offset.
// MTC and CYC packets are not offset. So a PSB block that begins in a guest goes on with the clock of the
// block before.
#pragma once

#include "decode/pt/clock.h"

// Remembers those clocks. Any thread may use it.
GuestClocks *guest_clocks_new(void);
void guest_clocks_free(GuestClocks *clocks);

// The clock with which to read the block at `offset`, whose own TSC is a guest's. It has no time yet if no
// earlier block leads up to this one with the host's.
PtClock guest_clock_at(const PtConfig *config, const PtStream *stream, uint64_t offset);
