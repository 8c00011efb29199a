// Runs a loop of calls in several threads at once. Prints the seconds of CPU that the slowest took, and the
// process's peak memory in kilobytes.
//
//     busy_threads THREADS CALLS
#include "../programs/program.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_THREADS 256

static unsigned long calls;
static pthread_barrier_t all_done;

static NOINLINE unsigned long step(unsigned long value)
{
    if (value & 4)
        work();
    return value + 1;
}

static void *run(void *seconds)
{
    for (unsigned long i = 0; i < calls;)
        i = step(i);

    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    *(double *)seconds = (double)time.tv_sec + (double)time.tv_nsec / 1e9;
    pthread_barrier_wait(&all_done);
    return NULL;
}

static long peak_kilobytes(void)
{
    static const char label[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return 0;

    long kilobytes = 0;
    for (char line[256]; !kilobytes && fgets(line, sizeof line, status);)
        if (strncmp(line, label, strlen(label)) == 0)
            kilobytes = strtol(line + strlen(label), NULL, 10);
    fclose(status);
    return kilobytes;
}

int main(int argc, char **argv)
{
    unsigned count = argc == 3 ? (unsigned)strtoul(argv[1], NULL, 10) : 0;
    if (count == 0 || count > MAX_THREADS)
        return 2;
    calls = strtoul(argv[2], NULL, 10);
    pthread_barrier_init(&all_done, NULL, count);

    pthread_t threads[MAX_THREADS];
    double seconds[MAX_THREADS], slowest = 0;
    for (unsigned i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run, &seconds[i]);
    for (unsigned i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        slowest = seconds[i] > slowest ? seconds[i] : slowest;
    }

    printf("%f %ld\n", slowest, peak_kilobytes());
    return 0;
}
