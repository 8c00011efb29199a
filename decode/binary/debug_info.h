// Lines and inlined frames from DWARF, in the binary or in a separate debug file, read at first use.
// Any thread may call these functions. What they return lives as long as the image.
#pragma once

#include "decode/binary/binary.h"

typedef struct {
    const char *symbol; // the linkage name, else the plain name
    const char *name;   // for people, as symbol_display_name() gives it
    const char *file;   // NULL when unknown
    uint32_t line;      // in the innermost frame the instruction's; in the others, that of the inlined call
    uint32_t discriminator;
    uint32_t declaration_line; // of the frame's function
    bool is_rejoined; // no call: a part that the compiler split off the frame before, and inlined back
} SourceFrame;

// Outermost first: the function that holds the code, then what was inlined into it.
typedef struct {
    const SourceFrame *frames;
    size_t count; // 0 without debug info for the address
} SourceStack;

bool debug_info_exists(Binary *binary);
SourceStack debug_info_stack(Binary *binary, uint64_t address);

// A DWARF subprogram's address range. A split function has several, with one symbol.
typedef struct {
    uint64_t start, end;
    const char *symbol;
} DebugRange;

// By address. Reads every unit.
const DebugRange *debug_info_ranges(Binary *binary, size_t *count);
