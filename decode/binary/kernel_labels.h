// The kernel's entry code is assembly, whose inner labels kallsyms lists like functions, without type or
// size.
#pragma once

#include "decode/binary/binary_types.h"
#include "decode/elf/elf_types.h"

// Makes each label among `functions` (Function, by address) a part of the function before it.
void kernel_labels_join(GArray *functions, const Symbol *symbols, size_t symbol_count,
                        const Section *sections, size_t section_count);
