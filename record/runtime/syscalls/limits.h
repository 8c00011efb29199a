// The limits on a process's memory, RLIMIT_AS and RLIMIT_DATA. The runtime maps much that it never touches,
// so the kernel's limits are higher by that much than those that the program sets and sees.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Raises the limits that the command has inherited, as far as that is allowed.
void limits_start(void);
// Whether the runtime of another program would fit.
bool limits_leave_room(void);

// For getrlimit, setrlimit and prlimit64.
long limits_syscall(long number, const uint64_t *arguments);

// Around an exec of a program that runs without the runtime. Its hard limits stay the higher ones, as
// lowering those could not be undone.
void limits_prepare_native_exec(void);
void limits_cancel_native_exec(void);
