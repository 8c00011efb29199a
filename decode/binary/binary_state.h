// The state of a Binary, which the catalog creates and the searches fill in. Private to decode/.
#pragma once

#include "decode/address_index.h"
#include "decode/binary/binary_types.h"
#include "decode/binary/patches.h"
#include "decode/binary/saved_code.h"
#include "decode/elf/elf_file.h"
#include "decode/elf/symbol_list.h"

typedef struct KernelFiles KernelFiles;

// Where binaries are looked for.
typedef struct SearchPlaces {
    const Recording *recording;
    char *symfs;       // or NULL
    char *buildid_dir; // perf's build-id cache
    GPtrArray *given;  // ElfFile *: from --binary
    KernelFiles *kernel;
    KernelPatches *patches; // or NULL
} SearchPlaces;

typedef struct DebugInfo DebugInfo;

// Each group of fields after the first is filled at first use, under its flag for g_once_init_enter().
struct Binary {
    BinaryInfo info;
    const SearchPlaces *places;
    const TaskChange *mapping; // the first one; NULL unless the recording maps the binary
    GPtrArray *paths;          // const char *: every path under which it was mapped
    ElfFile *given;            // the --binary that stands for it, whether or not the build ids match
    bool is_generated;         // it stands for all the memory that one process filled with code, as JITs do
    bool is_jit_file;          // `perf inject --jit` wrote it for one generated function
    SavedCode *saved_code;     // that code, where the recording has it; else NULL
    GArray *mapping_edges;     // uint64_t: the offsets at which mappings of it begin, end or are covered
    GArray *dynamic_ranges;    // MappedBounds: set only for the kernel's generated code
    gint is_on_huge_pages;     // some of its code was taken to have been copied there; set atomically
    GStringChunk *info_text;   // owns the strings of `info`

    gsize is_located;
    ElfFile *file;        // NULL unless found
    GArray *code;         // Segment, by file offset; NULL unless found
    GArray *sections;     // Section; likewise
    GMappedFile *memory;  // the bytes of a BINARY_MEMORY, or a jitdump file
    SymbolList *perf_map; // the names of generated code, or NULL
    uint64_t bias;        // how far a vmlinux was moved at boot

    gsize has_seams;
    GArray *seams; // uint64_t, in order; see decode/image/seams.h

    gsize has_debug_file;
    ElfFile *debug_file; // or NULL

    gsize has_symbols;
    GArray *symbols;           // Symbol
    ElfFile *embedded_symbols; // from .gnu_debugdata, or NULL

    gsize has_functions;
    GArray *functions; // Function
    AddressIndex *function_index;
    GStringChunk *stub_names;
    const char **display_names; // of the functions, each set at first use

    gsize has_overloaded_names;
    GHashTable *overloaded_names; // a set of interned names

    gsize has_unwind_entries;
    GArray *unwind_entries; // UnwindEntry; NULL unless found

    gsize has_sought_dwarf;
    ElfFile *dwarf_file; // `file`, `debug_file` or NULL

    gsize has_debug_info;
    DebugInfo *debug_info; // or NULL
    gint missing_split_units;

    const char
        *debug_problem; // the first reason why debug info could not be read; interned, and set atomically
};

// Formats text that lives as long as the binary, for its info.
const char *binary_keep(Binary *binary, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Records why debug info that is there cannot be read, as "PATH: cause". Any thread may call it.
void binary_note_debug_problem(Binary *binary, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Marks the binary as found, with `code` (Segment). It gets a section for each segment unless it has some.
void binary_set_code(Binary *binary, GArray *code, const char *found_at);

typedef struct {
    uint64_t start, end;
} MappedBounds;
ASSERT_SORTED_BY(MappedBounds, start);

// The run-time addresses that a TASK_MAP covers, with the faults of perf's kernel mappings corrected.
MappedBounds mapped_bounds(const TaskChange *map);
