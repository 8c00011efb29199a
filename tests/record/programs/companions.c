// A thread that spins beside the main one, which may crash; or a hang: companions crash|spin|hang.
#include "../../programs/program.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    SPINS_BEFORE_CRASH = 100000,
    SPINS_BETWEEN_NAPS = 1000000,
    SPINS_BEFORE_END = 20000000,
    NAP_US = 1000,
};

static atomic_long spins;
static volatile int *volatile unmapped = (volatile int *)16;

static NOINLINE long count(void)
{
    return ++spins;
}

// Each of its instructions that touches memory could pass for a fault.
static void *spin(void *unused)
{
    while (spins < SPINS_BEFORE_END)
        if (count() % SPINS_BETWEEN_NAPS == 0)
            usleep(NAP_US);
    return unused;
}

// Its first instruction faults.
static NOINLINE void store(volatile int *to)
{
    *to = 1;
}

static NOINLINE void hang(void)
{
    puts("hanging");
    fflush(stdout);
    pause();
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    if (strcmp(what, "hang") == 0)
        hang();

    pthread_t spinner;
    if (pthread_create(&spinner, NULL, spin, NULL) != 0)
        return 1;
    if (strcmp(what, "crash") == 0) {
        while (spins < SPINS_BEFORE_CRASH)
            usleep(1);
        store(unmapped);
    }
    return pthread_join(spinner, NULL);
}
