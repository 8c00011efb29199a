// Which names a binary gives to functions with different parameters.
#pragma once

#include "decode/binary/binary.h"

// `name` is an interned display name. The first use of a binary demangles all its C++ symbols. Any thread may
// call it.
bool binary_overloads_name(Binary *binary, const char *name);
