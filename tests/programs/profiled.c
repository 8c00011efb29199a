// What compiler profiles must get right: inlining, recursion, tail calls, calls through pointers, callbacks,
// unrolled loops, cold code and atomics. It runs ROUNDS rounds (the argument), with profiled_parts.c.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
#ifndef NO_DEBUG
#define NO_DEBUG
#endif

long play(long round);
long route(long value);
long checksum(const long *values, long count);

static volatile long sink;
static atomic_long visits;

static inline long clamp(long value)
{
    if (value > 40)
        sink += 2;
    else if (value & 1)
        sink -= value;
    return value & 63;
}

static inline NO_DEBUG long scale(long value)
{
    return clamp(value) + clamp(value * 3);
}

NOINLINE long ping(long depth);

static NOINLINE long pong(long depth)
{
    long result = depth & 2 ? ping(depth - 1) : scale(depth) + ping(depth - 2);
    sink = result;
    return result;
}

NOINLINE long ping(long depth)
{
    if (depth <= 0)
        return 1;
    long result = pong(depth - 1) + (depth % 5 == 0 ? ping(depth / 2) : 0);
    sink = result;
    return result;
}

static int compare(const void *a, const void *b)
{
    atomic_fetch_add(&visits, 1);
    return (int)(scale(*(const long *)a) - scale(*(const long *)b));
}

static NOINLINE __attribute__((cold)) void complain(long round)
{
    sink += round;
}

static NOINLINE NO_DEBUG long sort_some(long round)
{
    long values[5];
    for (long i = 0; i < 5; i++)
        values[i] = (round * 7 + i * 13) % 51;
    qsort(values, 5, sizeof *values, compare);
    return checksum(values, 2 + round % 4) + 1;
}

static long (*volatile const steps[])(long) = {ping, route, sort_some};

NOINLINE long play(long round)
{
    long result = steps[round % 3](round % 17);
    if (round % 29 == 28) {
        complain(round);
        result += route(sink & 15);
        complain(result);
    }
    return result + scale(round) + route(round);
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 600, total = 0;
    for (long round = 0; round < rounds; round++)
        total += play(round);
    printf("%ld\n", total);
    return 0;
}
