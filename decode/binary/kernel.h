// Finds the code and symbols of the kernel and its modules.
#pragma once

#include "decode/binary/binary_state.h"

// The copies of kcore and kallsyms. All kernel binaries share them, and they are looked for at first use.
KernelFiles *kernel_files_new(void);
void kernel_files_free(KernelFiles *files);

// For a BINARY_KERNEL. Sets its file, code and info.
void kernel_search(Binary *binary);

// Appends what kallsyms has for the binary, at the binary's own addresses.
void kernel_add_symbols(Binary *binary, GArray *symbols);
