// The address ranges of a DIE. A split unit has no addresses of its own, only indexes into tables that stay
// in the binary. libdw follows those only for a .dwo file that it has opened itself, so they are read here.
#pragma once

#include "decode/bytes.h"
#include "decode/dwarf/line_table.h"

// The tables of a split unit.
typedef struct {
    Bytes dies;      // the section that the unit's DIEs lie in
    Bytes addresses; // the unit's part of .debug_addr
    Bytes lists;     // its part of .debug_ranges, or from DWARF 5 on its own .debug_rnglists.dwo
    uint64_t base;   // the skeleton's DW_AT_low_pc, which offsets in the lists count from
    uint16_t version;
    uint8_t address_size, offset_size;
} SplitTables;

// What is needed to find the ranges of a unit's DIEs.
typedef struct {
    CodeBounds bounds;
    const SplitTables *split; // NULL unless the unit is split
} UnitAddresses;

// An iterator over those address ranges of a DIE that lie in code. Start with all zeros.
typedef struct {
    Dwarf_Addr start, end, base;
    ptrdiff_t position;
} DieRange;

bool die_ranges_next(Dwarf_Die *die, UnitAddresses unit, DieRange *range);

// The value of DW_AT_low_pc, or 0.
uint64_t die_ranges_low_pc(Dwarf_Die *die, const SplitTables *split);

// The value of an attribute that is an offset into another section, or 0.
uint64_t die_ranges_offset(Dwarf_Die *die, unsigned attribute_name, const SplitTables *split);
