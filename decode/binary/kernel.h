// Finds the code and symbols of the kernel and its modules.
#pragma once

#include "decode/binary/binary_private.h"

// The kernel's mapping has this name, and then that of the symbol whose address it records.
#define KERNEL_NAME "[kernel.kallsyms]"

// The copies of kcore and kallsyms, which all these binaries share and which are looked for at first use.
KernelFiles *kernel_files_new(void);
void kernel_files_free(KernelFiles *files);

// For a BINARY_KERNEL. Sets its file, code and info.
void kernel_search(Binary *binary);

// Appends what kallsyms has for the binary, at the binary's own addresses.
void kernel_add_symbols(Binary *binary, GArray *symbols);
