// The runtime's executable file, as data. The build gives its path.
        .section .rodata
        .globl runtime_bytes, runtime_size
runtime_bytes:
        .incbin RUNTIME_PATH
runtime_end:

        .balign 8
runtime_size:
        .quad runtime_end - runtime_bytes

        .section .note.GNU-stack, "", @progbits
