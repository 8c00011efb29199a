// What the running kernel can supply to a recording that was made under it.
#pragma once

#include "decode/elf/elf_file.h"

// True only when the recording names another host.
bool this_machine_is_foreign(const Recording *recording);

// Whether the recording is known to come from the kernel that runs now: by `id`, or without one by its host
// and release.
bool this_machine_runs_kernel(const Recording *recording, const BuildId *id);

// The caller owns the result, which is NULL when there is no vdso.
ElfFile *this_machine_vdso(void);
