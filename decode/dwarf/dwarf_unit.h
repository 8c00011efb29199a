// The functions and inlined calls of one compilation unit, indexed by address.
// Callers serialise all calls for one DWARF file.
#pragma once

#include "decode/dwarf/die_ranges.h"
#include "decode/dwarf/dwarf_types.h"

// The DIE that contains a unit's functions: the unit's root, or the root of the unit that was split from it.
typedef struct {
    Dwarf_Die die;
    UnitAddresses addresses;
} UnitTree;

typedef struct DwarfUnit DwarfUnit;

// `root` is the DIE in the binary, which has the line table.
DwarfUnit *dwarf_unit_new(Dwarf_Die root, UnitTree tree);
void dwarf_unit_free(DwarfUnit *unit);

// Fills an empty array with SourceFrames, outermost first. Their text lives as long as the DWARF.
void dwarf_unit_frames(DwarfUnit *unit, uint64_t address, GArray *frames);

// Appends a DebugRange for each range of each subprogram.
void dwarf_unit_list_functions(UnitTree tree, GArray *ranges);
