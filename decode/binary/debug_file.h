// Looks for the separate file with the symbols and DWARF that were stripped from a binary.
#pragma once

#include "decode/binary/binary_state.h"

// For a binary that was found. The caller owns the result, which may be NULL.
ElfFile *debug_file_search(const Binary *binary);
