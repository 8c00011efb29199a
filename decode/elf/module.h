// A kernel module's .ko file is an object file: it has no addresses until the kernel lays out and relocates
// it. This does the same for an x86-64 module, as far as its code and its debug info are concerned.
#pragma once

#include "decode/elf/elf_file.h"

// Gives a copy of `object` whose code begins at `address`. `kernel_symbols` (Symbol) are what the module may
// call, at their run-time addresses, and may be NULL. A call to any other function leads to no code.
ElfFile *module_load(const ElfFile *object, uint64_t address, const GArray *kernel_symbols);

// Applies the relocations of a loaded module's debug section to its unpacked `content`.
void module_relocate_section(const ElfFile *module, const Section *section, uint8_t *content, size_t size);
