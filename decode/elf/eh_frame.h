// Reads the unwind tables (.eh_frame), which describe nearly every function and survive stripping.
#pragma once

#include "decode/elf/elf_file.h"

// A frame description entry (FDE): one contiguous part of a function.
typedef struct {
    uint64_t start, end;
    uint64_t lsda;      // the address of its language-specific data area, which lists landing pads; or 0
    bool starts_inside; // the frame is already set up at `start`, so this is not a function's entry
} UnwindEntry;
ASSERT_SORTED_BY(UnwindEntry, start);

// Gives an array of UnwindEntry, by address.
GArray *eh_frame_read(const ElfFile *file);

// Where an exception thrown through the call at `address` lands, or 0. `entry` must cover the address.
uint64_t eh_frame_landing_pad(const ElfFile *file, const UnwindEntry *entry, uint64_t address);
