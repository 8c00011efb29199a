// Cuts a binary's code into functions, from its symbols, its PLT and its unwind tables.
#pragma once

#include "decode/binary/binary_types.h"
#include "decode/elf/elf_types.h"

typedef struct {
    const Symbol *symbols; // by address
    const Section *sections;
    size_t symbol_count, section_count;
    BinaryKind kind;
} SymbolTable;

// Gives an array of Function, by address. `file` may be NULL. The names of PLT stubs are stored in `names`.
GArray *function_table_build(const SymbolTable *table, ElfFile *file, GStringChunk *names);
