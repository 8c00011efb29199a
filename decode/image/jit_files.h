// `perf inject --jit` writes an ELF file for each function that a JIT generated. As binaries of their own,
// very many of them would fill memory and use up the ids. So past a limit, the functions of one process share
// a binary, which has their code and names, but no source lines.
#pragma once

#include "decode/image/catalog.h"

#define MAX_SEPARATE_JIT_FILES 20000

// A table from each TaskChange that maps such a function to the Binary that now contains it, at its run-time
// address. It is empty below the limit. A function whose addresses were reused is not in it, and stays a file
// of its own.
GHashTable *jit_files_gather(Catalog *catalog);
