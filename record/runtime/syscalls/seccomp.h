// A seccomp filter also judges the runtime's own system calls, and may kill the process for one.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Whether the runtime could go on under the struct sock_fprog at that address of the program's.
bool seccomp_filter_suits_runtime(uint64_t address);
