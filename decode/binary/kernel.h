// Finds the code and symbols of the kernel and its modules.
#pragma once

#include "decode/binary/binary_state.h"

// The copies of kcore and kallsyms. All kernel binaries share them, and they are looked for at first use.
KernelFiles *kernel_files_new(void);
void kernel_files_free(KernelFiles *files);

// Stands for the code that the kernel generates, and for which perf records no mapping: BPF programs, and the
// trampolines of ftrace and kprobes.
#define DYNAMIC_KERNEL_NAME "[kernel.dynamic]"

// Where such code is known to lie: MappedBounds, by address.
GArray *kernel_dynamic_ranges(const SearchPlaces *places);

// For a BINARY_KERNEL. Sets its file, code and info.
void kernel_search(Binary *binary);

// Fills the empty array with what kallsyms and KSYMBOL records have for the binary, at its own addresses.
void kernel_add_symbols(Binary *binary, GArray *symbols);
