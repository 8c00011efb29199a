// Split DWARF (-gsplit-dwarf): the binary keeps only a skeleton of each unit, with its lines and addresses.
// The functions are described in a .dwo file, in the object file itself, or in a .dwp package of .dwo files.
#pragma once

#include "decode/dwarf/die_ranges.h"
#include "decode/dwarf/dwarf_file.h"

typedef struct {
    uint64_t id;                 // which the split unit has too
    const char *name;            // of the .dwo file; NULL if the unit is not a skeleton
    const char *build_directory; // or NULL
    SplitTables tables;          // for the skeleton's own DIE
    uint64_t lists_base;         // where the split unit's part of .debug_ranges begins
} Skeleton;

Skeleton skeleton_read(const DwarfFile *file, Dwarf_Die *root);

// A .dwo file, an object file or a .dwp package.
typedef struct SplitFile SplitFile;

// Errors have the form "PATH: cause".
SplitFile *split_file_open(ElfFile *file, GError **error);
void split_file_free(SplitFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SplitFile, split_file_free)

typedef struct {
    DwarfFile *file;
    Dwarf_Die tree;
    SplitTables tables;
} SplitUnit;

// Fails if the file lacks the skeleton's unit. The result outlives `file`, but not the skeleton's DwarfFile.
SplitUnit *split_unit_open(const SplitFile *file, const Skeleton *skeleton, GError **error);
void split_unit_free(SplitUnit *unit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SplitUnit, split_unit_free)
