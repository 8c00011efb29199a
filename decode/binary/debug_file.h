// Looks for the separate file with the symbols and DWARF that were stripped from a binary.
#pragma once

#include "decode/binary/binary_state.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

// For a binary that was found. The caller owns the result, which may be NULL.
ElfFile *debug_file_search(Binary *binary);

// Adds the places where a debug file with this build id may be installed or cached.
void debug_file_add_paths_by_id(GPtrArray *paths, const SearchPlaces *places, const BuildId *id);
