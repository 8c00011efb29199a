// Lines and inlined frames from DWARF, in the binary or in a separate debug file, read at first use.
// Any thread may call these functions. What they return lives as long as the image.
#pragma once

#include "decode/binary/binary.h"
#include "decode/dwarf/dwarf_types.h"

// Outermost first: the function that contains the code, then the calls that were inlined into it.
typedef struct {
    const SourceFrame *frames;
    size_t count; // 0 without debug info for the address
} SourceStack;

bool debug_info_exists(Binary *binary);
SourceStack debug_info_stack(Binary *binary, uint64_t address);

// Whether gcc, or another GNU tool, made the compilation unit that contains the address.
bool debug_info_is_from_gcc(Binary *binary, uint64_t address);

// Why some or all of the debug info that the binary has could not be read so far, as "PATH: cause"; or NULL.
const char *debug_info_problem(Binary *binary);

// The ranges of all subprograms, by address. Reads every compilation unit.
const DebugRange *debug_info_ranges(Binary *binary, size_t *count);

// Frees all that was read. For the binary's owner only.
void debug_info_release(Binary *binary);
