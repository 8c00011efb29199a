// Three threads each run ROUNDS rounds (the argument; 200 by default). A round calls `mix` four times and
// one of two functions through a pointer. Every 50th round also calls `review`, which recurses and sleeps.
#include "program.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define WORKERS 3

static long rounds = 200;
static _Thread_local volatile long sink;

static NOINLINE long mix(long value)
{
    if (value % 3 == 0)
        sink += value;
    return value * 31 + 7;
}

static NOINLINE long fib(long n)
{
    if (n < 2)
        return n;
    long sum = fib(n - 1) + fib(n - 2);
    sink = sum;
    return sum;
}

static NOINLINE void review(long round)
{
    sink += fib(8 + round % 2);
    nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    sink += mix(round);
}

static NOINLINE void on_even(long round)
{
    sink += round;
}

static NOINLINE void on_odd(long round)
{
    for (long i = 0; i < round % 8; i++)
        sink ^= i;
}

static void (*volatile const handlers[])(long) = {on_even, on_odd};

static NOINLINE void run_round(long round)
{
    for (long i = 0; i < 4; i++)
        sink += mix(round + i);
    handlers[round % 2](round);
    if (round % 50 == 49)
        review(round);
    sink++;
}

static NOINLINE void *worker(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (long round = 0; round < rounds; round++)
        run_round(round);
    return NULL;
}

int main(int argc, char **argv)
{
    static char names[WORKERS][16] = {"worker-1", "worker-2", "worker-3"};
    if (argc > 1)
        rounds = strtol(argv[1], NULL, 10);
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, worker, names[i]);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld rounds\n", rounds);
    return 0;
}
