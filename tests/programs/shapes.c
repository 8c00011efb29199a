// Programs whose shape, not their length, is what costs memory: shapes fib|maze|deep|threads SIZE.
#include "program.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile long sink;

// Every call has a stack of its own, by its call sites.
NOINLINE static long fib(long n)
{
    if (n < 2)
        return n;
    long sum = fib(n - 1) + fib(n - 2);
    work();
    return sum;
}

// Every call has a stack of its own, by its names too.
static void right(long depth);

NOINLINE static void left(long depth)
{
    if (depth > 0) {
        left(depth - 1);
        right(depth - 1);
    }
    work();
}

NOINLINE static void right(long depth)
{
    if (depth > 0) {
        left(depth - 1);
        right(depth - 1);
    }
    work();
}

NOINLINE static void bottom(void)
{
    work();
}

NOINLINE static void descend(long depth)
{
    if (depth > 0)
        descend(depth - 1);
    else
        bottom();
    work();
}

NOINLINE static void *small_job(void *unused)
{
    char text[64];
    sink += snprintf(text, sizeof text, "%ld %s %f", sink, "small", 1.5);
    return unused;
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    const char *shape = arguments[1];
    long size = strtol(arguments[2], NULL, 10);

    if (strcmp(shape, "fib") == 0)
        sink = fib(size);
    if (strcmp(shape, "maze") == 0)
        left(size);
    if (strcmp(shape, "deep") == 0)
        descend(size);
    for (long i = 0; strcmp(shape, "threads") == 0 && i < size; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, small_job, NULL) != 0 || pthread_join(thread, NULL) != 0)
            return 1;
    }
    return 0;
}
