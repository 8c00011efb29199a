// Turns linker symbols into names for people.
#pragma once

#include <stdbool.h>

// Still mangled, but without a version or a clone's suffix such as ".constprop.0". Interned.
const char *symbol_without_suffixes(const char *symbol);

// Demangled (C++, Rust), without parameters, return type, version or clone suffix. The result is interned:
// equal names are equal pointers, and it is never freed. It may contain any bytes that the symbol did.
const char *symbol_display_name(const char *symbol);

// The same with a C++ function's parameters, which tell its overloads apart.
const char *symbol_signature(const char *symbol);
// Whether the symbol, which may be NULL, is of the kind that has parameters.
bool symbol_has_signature(const char *symbol);
