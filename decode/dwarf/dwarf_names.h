// The names of a compilation unit's functions. Callers serialise all calls for one DWARF file.
#pragma once

#include <elfutils/libdw.h>

// The linkage name, or else the plain one; NULL if there is neither.
const char *dwarf_names_symbol(Dwarf_Die *function);

typedef struct DwarfNames DwarfNames;

DwarfNames *dwarf_names_new(Dwarf_Die tree);
void dwarf_names_free(DwarfNames *names);

// For people, and interned. gcc gives no linkage name to a C++ function that other files cannot call, so its
// namespaces and classes are added here, as the demangler would write them for a copy that is not inlined.
const char *dwarf_names_display(DwarfNames *names, Dwarf_Die *function);
