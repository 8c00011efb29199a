// Jumps out of several frames at once, also out of recursion and into the middle of it.
#include "program.h"

#include <setjmp.h>

static jmp_buf outer, middle;

static NOINLINE void recover(void)
{
    work();
}

static NOINLINE void fail(jmp_buf where, int really)
{
    if (really)
        longjmp(where, 1);
}

static NOINLINE void descend(int depth, int really)
{
    if (depth)
        descend(depth - 1, really);
    else
        fail(outer, really);
    work();
}

static NOINLINE void attempt(int round)
{
    if (setjmp(outer))
        recover();
    else
        descend(round % 4, round % 3);
    work();
}

// Every frame is of the function that the jump lands in.
static NOINLINE void nest(int depth)
{
    if (depth == 3 && setjmp(middle))
        recover();
    else if (depth)
        nest(depth - 1);
    else
        fail(middle, 1);
    work();
}

int main(int argc, char **argv)
{
    for (int round = 0; round < 30; round++) {
        if (argc > 1 && argv[1][0] == 'n')
            nest(5);
        else
            attempt(round);
        recover();
    }
    return 0;
}
