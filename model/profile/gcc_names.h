// How gcc names a function, for the formats that come from its world: AutoFDO profiles and gcov's coverage.
#pragma once

#include "decode/binary/debug_info.h"

// The linkage name of the frame's function, interned, without the suffix of a clone such as ".constprop.0".
// `symbol` is the ELF symbol of a function that is not inlined, or NULL. gcc's debug info lacks the linkage
// name of a static C++ function, which only that symbol has.
const char *gcc_names_function(const SourceFrame *frame, const char *symbol);

// The same for coverage. gcc's reader of profiles cuts a name at any dot, but here only the suffix of a clone
// goes: Go's "main.parse" and "main.emit" are two functions.
const char *gcc_names_covered_function(const SourceFrame *frame, const char *symbol);

// Whether the ELF symbol is that of a part which gcc split off a function. Such a part is called by the rest
// of its function, so its calls are not calls of the function. `symbol` may be NULL.
bool gcc_names_is_part(const char *symbol);
