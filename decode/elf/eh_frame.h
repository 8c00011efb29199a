// The unwind tables, which describe nearly every function and survive stripping.
#pragma once

#include "decode/elf/elf_file.h"

typedef struct {
    uint64_t start, end;
    uint64_t handlers;  // the address of its table of exception handlers (LSDA), or 0
    bool starts_inside; // its frame is already set up at `start`
} UnwindEntry;

// UnwindEntry, by address.
GArray *eh_frame_read(const ElfFile *file);

// Where an exception thrown through the call at `address`, which `entry` covers, lands; or 0.
uint64_t eh_frame_landing_pad(const ElfFile *file, const UnwindEntry *entry, uint64_t address);
