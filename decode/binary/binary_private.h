// What the files of this folder share about a binary. Each lazy part has a flag for g_once_init_enter().
#pragma once

#include "decode/elf/elf_file.h"
#include "decode/elf/symbol_list.h"

typedef struct KernelFiles KernelFiles;

// Where binaries are looked for.
typedef struct {
    const Recording *recording;
    char *symfs; // or NULL
    char *buildid_dir;
    GPtrArray *given; // ElfFile *: from --binary
    KernelFiles *kernel;
} SearchPlaces;

typedef struct DebugInfo DebugInfo;
void debug_info_free(DebugInfo *info);

struct Binary {
    BinaryInfo info;
    const SearchPlaces *places;
    const TaskChange *mapping; // the first; NULL unless the recording maps the binary
    GPtrArray *paths;          // const char *: all under which it was mapped
    ElfFile *given;            // the --binary that stands for it, whether or not the build ids match
    bool is_generated;         // the memory that one process filled with code
    GStringChunk *info_text;

    gsize is_located;
    ElfFile *file;        // NULL unless found
    GArray *code;         // Segment, by file offset; NULL unless found
    GArray *sections;     // Section; likewise
    GMappedFile *memory;  // BINARY_MEMORY
    SymbolList *perf_map; // generated code
    uint64_t bias;        // how far a vmlinux was moved

    gsize has_debug_file;
    ElfFile *debug_file; // or NULL

    gsize has_symbols;
    GArray *symbols; // Symbol

    gsize has_functions;
    GArray *functions; // Function
    GStringChunk *stub_names;
    const char **display_names; // of the functions, each set at first use

    gsize has_unwind_entries;
    GArray *unwind_entries; // UnwindEntry; NULL unless found

    gsize has_debug_info;
    DebugInfo *debug_info; // or NULL
    gint missing_split_units;
};

Binary *binary_new(BinaryId id, BinaryKind kind, const char *path, const SearchPlaces *places);
void binary_free(Binary *binary);

// Text that lives as long as the binary, for its info.
const char *binary_keep(Binary *binary, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Makes the binary found. It gets made-up sections unless it has some.
void binary_set_code(Binary *binary, GArray *code, const char *found_at);

// NULL unless found.
ElfFile *binary_file(Binary *binary);
// The separate file with the symbols or DWARF that were stripped from the binary, or NULL.
ElfFile *binary_debug_file(Binary *binary);

// `function` is one of binary_functions().
const char *binary_function_name(Binary *binary, const Function *function);

// As in "libc.so.6+0x2a1b0", and interned.
const char *binary_address_name(const Binary *binary, uint64_t address);
