// User-level threads on a scheduler that is built on longjmp. The argument says how many of them serve
// requests; one more tidies up. With BUILTIN_JUMPS, it has the compiler's setjmp, which is no call.
#undef _FORTIFY_SOURCE // which refuses a longjmp to another stack
#include "program.h"

#include <setjmp.h>
#include <stdlib.h>

#define TURNS 20
#define MAX_TASKS 8
#define STACK_SIZE 65536

#ifdef BUILTIN_JUMPS
typedef void *Buffer[5];
#define SAVE __builtin_setjmp

static NOINLINE void jump(Buffer buffer)
{
    __builtin_longjmp(buffer, 1);
}
#else
typedef jmp_buf Buffer;
#define SAVE _setjmp
#define jump(buffer) _longjmp(buffer, 1)
#endif

static Buffer scheduler, tasks[MAX_TASKS];
static int current;

static NOINLINE void yield(void)
{
    if (!SAVE(tasks[current]))
        jump(scheduler);
}

static NOINLINE void handle(void)
{
    yield();
    work();
}

static NOINLINE void serve(void)
{
    for (;;)
        handle();
}

static NOINLINE void sweep(void)
{
    work();
    yield();
    work();
}

static NOINLINE void tidy(void)
{
    for (;;)
        sweep();
}

static NOINLINE void run(int task, void (*body)(void))
{
    static _Alignas(16) char stacks[MAX_TASKS][STACK_SIZE];
    current = task;
    if (SAVE(scheduler))
        return;

    if (body)
        __asm__ volatile("mov %0, %%rsp; call *%1" : : "r"(stacks[task] + STACK_SIZE), "r"(body) : "memory");
    jump(tasks[task]);
}

int main(int argc, char **argv)
{
    int count = 1 + (argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1);
    for (int task = 0; task < count; task++)
        run(task, task == 0 ? tidy : serve);
    for (int turn = 0; turn < TURNS * count; turn++)
        run(turn % count, NULL);
    return 0;
}
