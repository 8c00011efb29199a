// Puts a program in the process that the kernel has set up for the runtime.
#pragma once

#include "record/runtime/thread/thread.h"

#include <elf.h>

// What the kernel leaves on the stack of a new process.
typedef struct {
    uint64_t *top; // the number of arguments
    char **arguments, **environment;
    Elf64_auxv_t *auxiliary;
} InitialStack;

InitialStack initial_stack_at(uint64_t *top);
// 0 if the auxiliary vector has no such entry.
uint64_t initial_stack_value(const InitialStack *stack, uint64_t type);

// Maps the program in `fd` and its interpreter, makes the stack tell of them, and sets the thread's registers
// for their start. `name` is what was passed to exec, and must last. Closes `fd`.
void load_program(Thread *thread, int fd, const char *name, const InitialStack *stack);
