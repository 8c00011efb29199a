// A scheduler and two coroutines, which take turns through swapcontext.
#include "program.h"

#include <ucontext.h>

#define TURNS 100
#define STACK_SIZE 65536

static ucontext_t scheduler, coroutines[2];

static NOINLINE void yield(int self)
{
    swapcontext(&coroutines[self], &scheduler);
    work();
}

static NOINLINE void produce(void)
{
    work();
}

static NOINLINE void consume(void)
{
    yield(1);
    work();
}

static NOINLINE void producer(void)
{
    for (int turn = 0; turn < TURNS; turn++) {
        produce();
        yield(0);
    }
}

static NOINLINE void consumer(void)
{
    for (int turn = 0; turn < TURNS; turn++)
        consume();
}

static NOINLINE void start(int index, void (*body)(void))
{
    static char stacks[2][STACK_SIZE];
    getcontext(&coroutines[index]);
    coroutines[index].uc_stack = (stack_t){.ss_sp = stacks[index], .ss_size = STACK_SIZE};
    coroutines[index].uc_link = &scheduler;
    makecontext(&coroutines[index], body, 0);
}

static NOINLINE void resume(int index)
{
    swapcontext(&scheduler, &coroutines[index]);
    work();
}

int main(void)
{
    start(0, producer);
    start(1, consumer);
    for (int turn = 0; turn < 2 * (TURNS + 1); turn++)
        resume(turn % 2);
    return 0;
}
