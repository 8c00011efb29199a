// What coverage must get right: code that never runs, loops, switches, early exits, recursion and callbacks.
// The argument is the number of rounds.
#include <setjmp.h>
#include <stdlib.h>

static volatile long sink;
static jmp_buf escape;

long never_called(long value);
long never_called(long value)
{
    if (value > 3)
        return value * 2;
    return value;
}

static long classify(long value)
{
    switch (value % 5) {
    case 0:
        return 10;
    case 1:
        sink += 1;
        break;
    case 2:
    case 3:
        sink += 2;
        break;
    case 7:
        sink += 7; // never
        break;
    default:
        sink += 3;
    }
    return value;
}

static long factorial(long n)
{
    if (n <= 1) // one call in four
        return 1;
    return n * factorial(n - 1);
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void give_up(long round)
{
    if (round == 4)
        longjmp(escape, 1);
    sink += round;
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
    for (long round = 0; round < rounds; round++) {
        sink += classify(round);
        if (round > 100)
            sink += 100; // only in long runs
        else
            sink += factorial(4);
    }

    int values[] = {3, 1, 2};
    qsort(values, 3, sizeof *values, compare);

    if (setjmp(escape) == 0) {
        for (long round = 0;; round++)
            give_up(round);
    }
    return 0;
}
