// Looks for the further files that a binary's DWARF needs: dwz's shared file, and the split units.
#pragma once

#include "decode/binary/binary_state.h"
#include "decode/dwarf/split_unit.h"

// dwz moves the DWARF that several binaries have in common to a file of its own, to which `file` then refers.
// Sets *shared to that file, or to NULL if none is needed. Fails if it is needed and cannot be had.
bool dwarf_search_shared_file(const Binary *binary, const ElfFile *file, DwarfFile **shared, GError **error);

// The .dwp package of the binary whose DWARF is in `file`. NULL without an error if there is none.
SplitFile *dwarf_search_package(const Binary *binary, const ElfFile *file, GError **error);

// Looks in `package`, which may be NULL, and then for a .dwo file. NULL without an error if there is none.
SplitUnit *dwarf_search_split_unit(const Binary *binary, const ElfFile *file, const SplitFile *package,
                                   const Skeleton *skeleton, GError **error);
