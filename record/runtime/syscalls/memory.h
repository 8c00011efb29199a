// The system calls that may add, change or remove executable memory.
#pragma once

#include "record/runtime/thread/thread.h"

long memory_syscall(Thread *thread, long number, const uint64_t *arguments);
