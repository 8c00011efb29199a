// Keeps /proc true to the program, although the kernel takes the runtime for it.
#pragma once

#include "record/log/message.h"
#include "record/runtime/thread/thread.h"

#include <limits.h>

// Notes the program's file, after an exec.
void proc_self_start(int program_fd);
const char *proc_self_program(void);
// Lets other traced processes know it.
void proc_self_publish(Thread *thread);
// Whether /proc is there, and /proc/self/exe would start the runtime.
bool proc_self_has_runtime(void);

// If the path is the `exe` link of a traced process, returns the path of its program. Otherwise NULL.
const char *proc_exe_target(int folder_fd, const char *path);

// A call with a path, which is argument `path_index`. If that is not the first, the first is its folder.
long path_syscall(Thread *thread, long number, const uint64_t *arguments, int path_index);

// For write and pwrite64, which may name a thread or change code.
long write_syscall(Thread *thread, long number, const uint64_t *arguments);

void send_own_name(Thread *thread, MessageKind kind);
