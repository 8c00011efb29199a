// Names the stubs of the procedure linkage table, which have no symbols.
#pragma once

#include "decode/elf/elf_file.h"

// Appends a Function for each stub to `stubs`, and stores their names in `names`. A stub of an ifunc is named
// after its resolver, which is looked up in `named`: sorted rows that begin with a Function.
void plt_read(ElfFile *file, const GArray *named, GStringChunk *names, GArray *stubs);
