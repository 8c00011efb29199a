// The packer's inner loop, which turns branch tags into TNT and TIP packets. Nearly all of a log is its work.
#pragma once

#include "record/pack/packets.h"

// Packs from `log` up to the first record that is no branch, or a little past `end`, and returns where it
// stopped. It reads up to 16 bytes ahead.
typedef const uint8_t *BranchPacker(PacketWriter *writer, const uint8_t *log, const uint8_t *end);

// The two give the same bytes. The second needs a CPU with BMI2.
BranchPacker branches_pack_portably;
BranchPacker branches_pack_with_bmi2;

// The faster of them on this CPU.
BranchPacker *branches_packer(void);
