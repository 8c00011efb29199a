// Leaves functions by jumps: tail calls, a long chain of them, a library call through the PLT with a
// callback, and a cold part. Build it with -O2.
#include "program.h"

#include <stdlib.h>

static volatile int sink;

static NOINLINE void leaf(void)
{
    work();
}

static NOINLINE void last_step(int value)
{
    leaf();
    sink = value;
}

static NOINLINE void middle_step(int value)
{
    last_step(value + 1);
}

static void (*volatile next_step)(int) = middle_step;

static NOINLINE void first_step(int value)
{
    next_step(value * 2);
}

static NOINLINE int is_odd(int number);

static NOINLINE int is_even(int number)
{
    work();
    return number ? is_odd(number - 1) : 1;
}

static NOINLINE int is_odd(int number)
{
    work();
    return number ? is_even(number - 1) : 0;
}

static NOINLINE __attribute__((cold)) void complain(void)
{
    work();
}

static NOINLINE void check(int value)
{
    if (value % 5 == 0) {
        complain();
        sink = value * sink;
        complain();
    }
    leaf();
    work();
}

static NOINLINE int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static NOINLINE void sort(int *numbers, size_t count)
{
    qsort(numbers, count, sizeof *numbers, compare);
}

int main(void)
{
    for (int round = 0; round < 20; round++) {
        int numbers[] = {round, 7, 3, 11};
        first_step(round);
        check(round);
        sort(numbers, 4);
        next_step(round);
        work();
    }
    sink = is_even(2000);
    leaf();
    return 0;
}
