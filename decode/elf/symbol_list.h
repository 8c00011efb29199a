// Symbols from the text files that name code without an ELF file: kallsyms and a JIT's perf map.
#pragma once

#include "decode/elf/elf_types.h"

typedef struct {
    GArray *symbols; // Symbol, by address, in no section
    char *text;      // the file's content, which the names point into
} SymbolList;

// Errors have the form "PATH: cause". Lines that are not symbols are skipped.
SymbolList *symbol_list_read_kallsyms(const char *path, GError **error);
// Where a JIT has reused an address, the latest line gives the name.
SymbolList *symbol_list_read_perf_map(const char *path, GError **error);
// The same from a text, which is copied. The list may be empty.
SymbolList *symbol_list_parse_perf_map(const char *text);
void symbol_list_free(SymbolList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymbolList, symbol_list_free)

// Sorts `symbols` (Symbol) by address. Where they overlap, the later one in the array keeps the addresses.
void symbol_list_keep_latest(GArray *symbols);

// In kallsyms, Symbol.unit tells the kernel's own symbols from those of its modules.
enum {
    UNIT_KERNEL,
    UNIT_MODULE
};

// The address of the first of `symbols` with this name, or 0.
uint64_t symbol_list_address(const GArray *symbols, const char *name);
