// The plain facts that are read from DWARF.
#pragma once

#include "decode/sorted.h"

// A function, or an inlined call of one, at an address.
typedef struct {
    const char *symbol;           // the linkage name, else the plain name
    const char *name;             // for people, as symbol_display_name() gives it
    const char *file;             // NULL when unknown
    const char *declaration_file; // of the frame's function; NULL when unknown
    uint32_t line; // of the instruction in the innermost frame; of the inlined call in the others
    uint32_t discriminator;
    uint32_t declaration_line;
    // Not a call, but a part that the compiler split off its caller and inlined back.
    bool is_rejoined : 1;
    uint32_t copy : 31; // tells apart the functions and inlined calls of one compilation unit
} SourceFrame;

// An address range of a DWARF subprogram. A split function has several, with one symbol.
typedef struct {
    uint64_t start, end;
    const char *symbol;
} DebugRange;
ASSERT_SORTED_BY(DebugRange, start);
