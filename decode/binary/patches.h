// The changes that the kernel made to its own code during the recording (perf's TEXT_POKE records): static
// keys, ftrace, kprobes and trampolines. With them, the code can be told as it was at any time.
// Addresses are run-time ones. Any thread may ask.
#pragma once

#include "decode/binary/binary_types.h"
#include "decode/input/recording.h"

typedef struct KernelPatches KernelPatches;

// NULL if the recording has none.
KernelPatches *kernel_patches_new(const Recording *recording);
void kernel_patches_free(KernelPatches *patches);

// How many bytes lie before the next address at which an instruction may overlap a patch: 0 if one at
// `address` may, and UINT64_MAX if there is no such address.
uint64_t kernel_patches_distance(const KernelPatches *patches, uint64_t address);

// Turns `code`, which has the copied bytes at `address`, into those that were there at `time`.
// The distance of `address` must be 0.
void kernel_patches_apply(const KernelPatches *patches, uint64_t address, uint64_t time, PatchedCode *code);
