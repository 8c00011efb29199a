// The functions and inlined calls of one compilation unit, indexed by address.
// Callers serialise all calls for one DWARF file.
#pragma once

#include "decode/dwarf/dwarf_types.h"
#include "decode/dwarf/line_table.h"

// An iterator over those address ranges of a DIE that lie in code. Start with all zeros.
typedef struct {
    Dwarf_Addr start, end, base;
    ptrdiff_t position;
} DieRange;

bool dwarf_unit_next_range(Dwarf_Die *die, CodeBounds bounds, DieRange *range);

typedef struct DwarfUnit DwarfUnit;

// `tree` contains the functions: it is `root`, or the split unit of which `root` is the skeleton.
DwarfUnit *dwarf_unit_new(Dwarf_Die root, Dwarf_Die tree, CodeBounds bounds);
void dwarf_unit_free(DwarfUnit *unit);

// Fills an empty array with SourceFrames, outermost first. Their text lives as long as the DWARF.
void dwarf_unit_frames(DwarfUnit *unit, uint64_t address, GArray *frames);

// Appends a DebugRange for each range of each subprogram.
void dwarf_unit_list_functions(Dwarf_Die tree, CodeBounds bounds, GArray *ranges);
