// Names the stubs of the procedure linkage table, which have no symbols.
#pragma once

#include "decode/elf/elf_file.h"

// Appends a Function for each stub. `named`, whose rows begin with a Function, gives names to resolver
// functions.
void plt_read(ElfFile *file, const GArray *named, GStringChunk *names, GArray *stubs);
