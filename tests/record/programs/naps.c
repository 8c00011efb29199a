// Sleeps in nap(), and then shares one CPU with a second thread while both run crunch().
#include "../../programs/program.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>

#define NAP_NS 50000000
#define CRUNCH_NS 40000000

static volatile unsigned sink;

static long long now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static NOINLINE void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    sink = 0;
}

// Divisions take long and leave little trace, so the thread never waits for the recorder.
static NOINLINE void crunch(void)
{
    for (long long end = now(CLOCK_THREAD_CPUTIME_ID) + CRUNCH_NS; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (unsigned i = 1; i < 20000; i++)
            sink = ~sink / i / (sink | 1);
}

static void *rival(void *unused)
{
    crunch();
    return unused;
}

// Prints the times just before and after the nap.
int main(void)
{
    long long before = now(CLOCK_MONOTONIC);
    nap();
    printf("%lld %lld\n", before, now(CLOCK_MONOTONIC));

    cpu_set_t one = {0};
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);

    pthread_t thread;
    pthread_create(&thread, NULL, rival, NULL);
    crunch();
    return pthread_join(thread, NULL);
}
