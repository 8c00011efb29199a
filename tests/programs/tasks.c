// User-level threads on a scheduler that is built on longjmp. The argument says how many of them serve
// requests; one more tidies up.
#undef _FORTIFY_SOURCE // which refuses a longjmp to another stack
#include "program.h"

#include <setjmp.h>
#include <stdlib.h>

#define TURNS 20
#define MAX_TASKS 8
#define STACK_SIZE 65536

static jmp_buf scheduler, tasks[MAX_TASKS];
static int current;

static NOINLINE void yield(void)
{
    if (!_setjmp(tasks[current]))
        _longjmp(scheduler, 1);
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
    if (_setjmp(scheduler))
        return;

    if (body)
        __asm__ volatile("mov %0, %%rsp; call *%1" : : "r"(stacks[task] + STACK_SIZE), "r"(body) : "memory");
    _longjmp(tasks[task], 1);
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
