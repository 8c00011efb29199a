# Never run: tests write samples by hand over its labels. Labels in lower case are functions.
    .intel_syntax noprefix
    .text

    .macro function name
    .type \name, @function
\name:
    .cfi_startproc
    .endm

    .macro end name
    .cfi_endproc
    .size \name, . - \name
    .endm

    .macro prologue
    push rbp
    .cfi_def_cfa_offset 16
    .cfi_offset rbp, -16
    mov rbp, rsp
    .cfi_def_cfa_register rbp
    .endm

    .macro epilogue
    pop rbp
    .cfi_def_cfa rsp, 8
    .endm

    .globl main
    function main
    prologue
    call outer
AFTER_OUTER:
    call rax
AFTER_POINTER:
    epilogue
    ret
    end main

    function outer
    prologue
CALL_INNER:
    call inner
AFTER_INNER:
    call bare
AFTER_BARE:
CALL_HOP:
    call hop
AFTER_HOP:
    call either
AFTER_EITHER:
CALL_STUB:
    call getpid@plt
AFTER_STUB:
    nop
OUTER_BODY:
    epilogue
    ret
    end outer

    function inner
    prologue
INNER_BODY:
    nop
INNER_MIDDLE:
    test eax, eax
SKIP_LOCK:
    je AFTER_LOCK
    lock
AFTER_LOCK:
    inc dword ptr [rdi]
INNER_LOOP:
    jne INNER_BODY
    epilogue
INNER_RETURN:
    ret
    end inner

    function bare
    nop
BARE_BODY:
    ret
    end bare

    function hop
HOP_JUMP:
    jmp skip
    end hop

    function skip
SKIP_JUMP:
    jmp inner
    end skip

    function either
    je skip
    jmp inner
    end either

    function leap
LEAP_JUMP:
    jmp rax
    end leap

    function upper
    nop
    end upper

    function lower
    nop
LOWER_RETURN:
    ret
    end lower

    .section .note.GNU-stack, "", @progbits
