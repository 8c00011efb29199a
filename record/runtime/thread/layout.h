// Where the assembly finds the fields of a Thread, from the gs base. thread.c checks each against the struct.
#pragma once

#define THREAD_REGISTERS 0
#define THREAD_FLAGS 128
#define THREAD_LOG 136
#define THREAD_DISPLACED_R11 152
#define THREAD_RESUME 176
#define THREAD_STACK 184
#define THREAD_SELF 192
#define THREAD_EXIT 200
#define THREAD_HAS_SIGNAL 204

// The exits that no unit owns: an indirect branch whose target is not in the lookup table.
#define EXIT_OF_RETURN_MISS 1
#define EXIT_OF_JUMP_MISS 2
#define EXIT_OF_CALL_MISS 3

// What a system call returns if a signal must be delivered first. The kernel uses the number in that sense
// too, and never lets a program see it.
#define SYSCALL_RESTART (-512)
