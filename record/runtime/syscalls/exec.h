// Follows an exec by starting the runtime afresh, with the program's own arguments and environment.
#pragma once

#include "record/runtime/thread/thread.h"

// The arguments of execveat, as addresses in the program's memory.
typedef struct {
    int folder_fd;
    uint64_t path, arguments, environment;
    int flags;
} ExecCall;

// Returns only on failure.
long exec_program(Thread *thread, ExecCall call);

// The descriptor of the program that the runtime was started for, given the path that it was started by. -1
// if it was not started by exec_program().
int exec_program_fd(const char *runtime_path);
