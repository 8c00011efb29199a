# Symbols that compilers do not write.
    .text
    .globl __libc_grab, grab, agrab, sizeless, holder, held
    .weak agrab
    .type __libc_grab, @function
    .type grab, @function
    .type agrab, @function
__libc_grab:
agrab:
grab:
    nop
inner_label:
    ret
    .size __libc_grab, 2

sizeless:
    .fill 7, 1, 0x90

    .type holder, @function
    .type held, @function
holder:
    nop
held:
    nop
    ret
    .size holder, 3
    .size held, 1

    .section .note.GNU-stack, "", @progbits
