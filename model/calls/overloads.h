// Tells apart functions that share a name, as C++ overloads do.
#pragma once

#include "decode/image/image.h"

// The name with its parameters, as in "add(int, int)"; the name alone where the symbol has none. It is never
// freed.
const char *overload_signature(const Image *image, Place function);

// Whether the user means this function: by its name, or by its signature, whatever the spaces in that.
bool overload_is_named(const Image *image, Place function, const char *name);
