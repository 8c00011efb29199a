// Logs the system calls that a recording shows, or that take time off the CPU.
#pragma once

#include "tests/recorder/plugin/qemu.h"

typedef enum {
    HANDLES_NOTHING,
    HANDLES_SIGNAL,
    HANDLES_FAULT,
} Handling;

// `plugin_argument` is passed on to the qemu that takes over at an exec.
void syscalls_start(const char *plugin_argument);

// What the code at that address was installed for.
Handling syscalls_handling_at(uint64_t address);

QemuOnSyscall syscalls_enter;
QemuOnSyscallReturn syscalls_return;
