// Functions that fault at their label `NAME_at`, with known registers, in each of the translator's own states.
    .intel_syntax noprefix

.macro faulting name
    .globl \name, \name\()_at
    .type \name, @function
\name:
    mov rdx, rsp // for the handler to compare
    mov eax, 0xaa
    mov ecx, 0xcc
    mov r11d, 0x11
    jmp 1f
1:  cmp eax, 0
    je 1b
.endm

.macro at name, instruction:vararg
\name\()_at:
    \instruction
    ret
    .size \name, . - \name
.endm

    .text
    faulting bad_load
    at bad_load, mov rax, [rdi]

    faulting bad_store_of_r11
    at bad_store_of_r11, mov [rdi], r11

    faulting bad_jump_operand
    at bad_jump_operand, jmp [rdi]

    faulting bad_call_operand
    at bad_call_operand, call [rdi + r11]

    faulting bad_stack_at_call
    mov rsp, rdi
    at bad_stack_at_call, call bad_load

    faulting bad_stack_at_indirect_call
    mov rsp, rdi
    at bad_stack_at_indirect_call, call rax

    faulting bad_stack_at_return
    mov rsp, rdi
    at bad_stack_at_return, ret

    faulting wild_call
    mov rsi, 0xdeadbeefdeadbeef
    at wild_call, call rsi

    faulting wild_return
    mov rsi, 0x4141414141414141
    push rsi
    mov rdx, rsp
    at wild_return, ret

    faulting bad_division
    xor esi, esi
    at bad_division, div esi

    faulting bad_opcode
    at bad_opcode, .byte 0x06

    faulting undefined
    at undefined, ud2

    faulting privileged
    at privileged, hlt

    faulting breakpoint
    at breakpoint, int3

    .section .note.GNU-stack, "", @progbits
