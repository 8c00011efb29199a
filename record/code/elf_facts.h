// The little that the recorder reads from ELF files.
#pragma once

#include "record/file/sideband.h"

#include <libelf.h>

// Both give NULL for what is no ELF file. The descriptor, or the memory, must last until elf_end().
Elf *elf_facts_open(int descriptor);
Elf *elf_facts_open_memory(void *image, size_t size);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

// Of size 0 if there is none, as for a NULL file.
ElfId elf_facts_build_id(Elf *elf);
// The id in hexadecimal, which the caller frees.
char *elf_facts_id_text(const ElfId *id);

// How much a file can say of its code, from least to most.
typedef enum {
    DETAIL_NONE,
    DETAIL_SYMBOLS,
    DETAIL_DEBUG_INFO,
    DETAIL_BOTH = DETAIL_SYMBOLS | DETAIL_DEBUG_INFO,
} ElfDetail;

ElfDetail elf_facts_detail(Elf *elf);

// The file offsets (uint64_t) at which functions of this name start. The name is a symbol, or a C++ or Rust
// name without its parameters. The system's separate debug file is searched too.
GArray *elf_facts_find_function(Elf *elf, const char *name);
