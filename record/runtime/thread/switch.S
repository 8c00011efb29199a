// The passages between translated code, the runtime's C and the kernel that C cannot express.
//
// The runtime is compiled to use no vector registers and no thread-local storage. So only the general
// registers and the flags are switched, and the program's vector state and fs base stay where they are.
#include "record/runtime/thread/layout.h"

#include <sys/syscall.h>

    .intel_syntax noprefix
    .text

#define LABEL(name) .globl name; .hidden name; name:
#define REGISTER(number) gs:[THREAD_REGISTERS + 8 * number]

// Applies `action` to each register but rsp and r11.
.macro each_register action
    \action rax, 0
    \action rcx, 1
    \action rdx, 2
    \action rbx, 3
    \action rbp, 5
    \action rsi, 6
    \action rdi, 7
    .irp number, 8, 9, 10, 12, 13, 14, 15
    \action r\number, \number
    .endr
.endm

.macro save name, number
    mov REGISTER(\number), \name
.endm

.macro load name, number
    mov \name, REGISTER(\number)
.endm

// The kernel starts here, with the program's arguments, environment and auxiliary vector on the stack.
    .globl _start
_start:
    mov rdi, rsp
    call runtime_main

// Calls function(thread) at the top of the thread's own stack, dropping whatever was there.
LABEL(run_on_own_stack)
    mov rsp, [rdi + THREAD_STACK]
    call rsi

// Loads the program's registers and jumps to the thread's `resume`, in its own code or in the cache.
LABEL(enter_natively)
    load r11, 11
    jmp 1f
LABEL(enter_cache)
    load r11, 11
    mov gs:[THREAD_DISPLACED_R11], r11
    mov r11, gs:[THREAD_LOG]
1:  push qword ptr gs:[THREAD_FLAGS]
    popfq
    each_register load
    load rsp, 4
    jmp gs:[THREAD_RESUME]

// The ends of the lookup tables' chains. Each starts as the entry of a unit in its table does.
LABEL(return_miss)
    mov dword ptr gs:[THREAD_EXIT], EXIT_OF_RETURN_MISS
    jmp leave_cache
LABEL(call_miss)
    lea rsp, [rsp + 8]
    lahf
    seto al
LABEL(call_miss_in_chain)
    mov dword ptr gs:[THREAD_EXIT], EXIT_OF_CALL_MISS
    jmp leave_cache
LABEL(jump_miss)
    lahf
    seto al
LABEL(jump_miss_in_chain)
    mov dword ptr gs:[THREAD_EXIT], EXIT_OF_JUMP_MISS

// Saves the registers as they are, and calls dispatch_exit(thread).
LABEL(leave_cache)
    save rsp, 4
    mov rsp, gs:[THREAD_STACK]
    pushfq
    pop qword ptr gs:[THREAD_FLAGS]
    push 0 // C needs the direction and alignment-check flags clear
    popfq
    each_register save
    save r11, 11
    mov rdi, gs:[THREAD_SELF]
    call dispatch_exit

// The quick way out of a poll. dispatch_tick() saves the registers that it uses, and sets `resume`.
LABEL(tick_from_cache)
    save rsp, 4
    mov rsp, gs:[THREAD_STACK]
    push rax
    lahf
    seto al
    push rax
    mov gs:[THREAD_LOG], r11
    call dispatch_tick
    mov r11, gs:[THREAD_LOG]
    pop rax
    add al, 127 // overflows if al is 1
    sahf
    pop rax
    load rsp, 4
    jmp gs:[THREAD_RESUME]

// Makes a system call of the program's, unless a signal has been caught. The signal handler sends a thread
// that is anywhere before the end to the restart. The kernel leaves a call that it wants restarted there too.
LABEL(interruptible_syscall)
    cmp dword ptr gs:[THREAD_HAS_SIGNAL], 0
    jne interruptible_syscall_restart
    mov rax, rdi
    mov rdi, [rsi]
    mov rdx, [rsi + 16]
    mov r10, [rsi + 24]
    mov r8, [rsi + 32]
    mov r9, [rsi + 40]
    mov rsi, [rsi + 8]
    syscall
LABEL(interruptible_syscall_end)
    ret
LABEL(interruptible_syscall_restart)
    mov rax, SYSCALL_RESTART
    ret

// Makes a system call of the 32-bit kind, with the program's registers.
LABEL(syscall_32)
    push rbx
    push rbp
    mov rax, [rdi]
    mov rcx, [rdi + 8]
    mov rdx, [rdi + 16]
    mov rbx, [rdi + 24]
    mov rbp, [rdi + 40]
    mov rsi, [rdi + 48]
    mov rdi, [rdi + 56]
    int 0x80
    pop rbp
    pop rbx
    ret

// Calls clone or clone3 for a child that shares the memory. The child runs start(child) on its own stack.
LABEL(clone_syscall)
    push rbx
    mov rax, rdi
    mov r9, rdx
    mov rbx, rcx
    mov rdi, [rsi]
    mov rdx, [rsi + 16]
    mov r10, [rsi + 24]
    mov r8, [rsi + 32]
    mov rsi, [rsi + 8]
    syscall
    test rax, rax
    jz 1f
    pop rbx
    ret
1:  mov rdi, r9
    mov rsi, rbx
    jmp run_on_own_stack

// Frees the memory that holds the caller's stack, and ends the thread.
LABEL(unmap_and_exit)
    mov eax, SYS_munmap
    syscall
    mov edi, edx
    mov eax, SYS_exit
    syscall

// Has the kernel load a context, with its vector state and signal mask.
LABEL(return_to_context)
    mov rsp, rdi
LABEL(return_from_handler)
    mov eax, SYS_rt_sigreturn
    syscall

// Copies to or from the program's memory, and returns the number of bytes left over. The signal handler
// moves a thread on from the one instruction that may fault.
LABEL(copy_until_fault)
    mov rcx, rdx
LABEL(copy_may_fault)
    rep movsb
LABEL(copy_has_faulted)
    mov rax, rcx
    ret

    .section .note.GNU-stack, "", @progbits
