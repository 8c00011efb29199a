// Logs the system calls that a recording shows, or that take time off the CPU.
#pragma once

#include "tests/recorder/plugin/qemu.h"

QemuOnSyscall syscalls_enter;
QemuOnSyscallReturn syscalls_return;
