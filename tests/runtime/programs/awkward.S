// Instructions that compilers seldom use, and state that the translator must not disturb. A wrong result traps.
    .intel_syntax noprefix

.macro expect condition
    j\condition .Lright\@
    ud2
.Lright\@:
.endm

    .text
    .globl round_starts, round_ends, awkward_instructions
round_starts:
    ret
round_ends:
    ret

awkward_instructions:
    push rbx

    // r11 in a loop, across calls, and as the target of branches
    xor r11d, r11d
    mov ecx, 20
1:  lea r11, [r11 + rcx]
    call nothing
    loop 1b
    cmp r11, 210
    expect e
    lea r11, [rip + nothing]
    call r11
    lea r11, [rip + targets]
    call [r11]
    mov eax, 1
    jmp [r11 + rax * 8]
after_table:

    // Flags across calls, returns, indirect jumps and a loop that never sets them
    mov ecx, 50
1:  mov al, 0x7f
    add al, 1
    stc
    call nothing
    call [rip + targets]
    lea rbx, [rip + 2f]
    notrack jmp rbx
2:  expect o
    expect c
    expect s
    loopne 1b
    mov ecx, 700
1:  expect o
    lea ecx, [rcx - 1]
    jrcxz 2f
    jmp 1b
2:  expect c

    // The red zone and rax, across a loop, an indirect jump and a system call
    mov qword ptr [rsp - 8], 11
    mov qword ptr [rsp - 128], 22
    mov eax, 102 // getuid
    syscall
after_syscall:
    lea rdx, [rip + after_syscall]
    cmp rcx, rdx
    expect e
    mov eax, 33
    mov ecx, 100
1:  lea rbx, [rip + 2f]
    jmp rbx
2:  dec ecx
    jnz 1b
    add rax, [rsp - 8]
    add rax, [rsp - 128]
    cmp rax, 66
    expect e

    // Long runs of branches that are not taken
    .rept 20
    jne 3f
    .endr
    jmp 4f
3:  ud2

    // A return that pops, one to a pushed address, and a call for its address
4:  push 5
    call pop_argument
    lea rbx, [rip + 1f]
    push rbx
    ret
1:  call 2f
2:  pop rdx
    sub rdx, rbx
    cmp rdx, 5
    expect e

    // The direction flag across a call
    std
    call nothing
    pushfq
    cld
    test dword ptr [rsp], 0x400
    expect nz
    and dword ptr [rsp], ~0x400
    popfq

    // A jump into the middle of an instruction
    .byte 0xeb, 0xff, 0xc0 // jmp .+1; inc eax
    pop rbx
nothing:
    ret

pop_argument:
    mov rax, [rsp + 8]
    ret 8

    .data
targets:
    .quad nothing, after_table

    .section .note.GNU-stack, "", @progbits
