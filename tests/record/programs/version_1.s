# The program in ../version-1.data. It was linked with `gcc -nostdlib -static` and run from a memfd, so the
# recording has all its code, and a perf-PID.map gave the names. The vdso's annotation was then blanked and
# given a kind that means nothing, which a reader must skip.
        .globl _start
_start:
        call count_down
        call nap
        mov $231, %eax          # exit_group
        xor %edi, %edi
        syscall

count_down:
        mov $1000, %ecx
1:      dec %ecx
        jnz 1b
        ret

nap:
        mov $35, %eax           # nanosleep
        lea ten_milliseconds(%rip), %rdi
        xor %esi, %esi
        syscall
        ret

        .section .rodata
ten_milliseconds:
        .quad 0, 10000000
