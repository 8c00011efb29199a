// Cuts a binary's code into functions, from its symbols, its PLT and its unwind tables.
#pragma once

#include "decode/binary/binary.h"

// Function, by address. Names that the file does not hold go into `names`.
GArray *function_table_build(Binary *binary, GStringChunk *names);
