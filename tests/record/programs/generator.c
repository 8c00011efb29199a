// A toy JIT. `outer` calls `inner` directly, and `inner` is rewritten between the three calls of `outer`: it
// runs 3, 6 and again 3 instructions. Then the program patches a function in its own file.
#include "../../programs/program.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096
#define INNER_OFFSET 64
#define NOP 0x90
#define RET 0xc3

typedef void Generated(void);

// Two instructions as it stands, and five once it is patched.
void patched(void);
__asm__(".text\n.type patched, @function\npatched: nopl (%rax,%rax)\nret\n.size patched, 5");

static void write_nops(uint8_t *code, size_t count)
{
    memset(code, NOP, count);
    code[count] = RET;
}

static int write_names(const uint8_t *code)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (!map)
        return 1;

    fprintf(map, "%lx 6 outer\n%lx 10 inner\n", (uintptr_t)code, (uintptr_t)code + INNER_OFFSET);
    puts(path);
    return fclose(map);
}

static NOINLINE void call_patched(void)
{
    patched();
    __asm__ volatile("");
}

int main(void)
{
    const int anything = PROT_READ | PROT_WRITE | PROT_EXEC;
    uint8_t *code = mmap(NULL, PAGE, anything, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    static const uint8_t call_and_return[] = {0xe8, INNER_OFFSET - 5, 0, 0, 0, RET};
    memcpy(code, call_and_return, sizeof call_and_return);

    static const size_t nops[] = {2, 5, 2};
    for (size_t i = 0; i < sizeof nops / sizeof *nops; i++) {
        write_nops(code + INNER_OFFSET, nops[i]);
        ((Generated *)code)();
    }

    call_patched();
    uint8_t *text = (uint8_t *)patched;
    mprotect(text - (uintptr_t)text % PAGE, (uintptr_t)text % PAGE + 5, anything);
    write_nops(text, 4);
    call_patched();
    return write_names(code);
}
