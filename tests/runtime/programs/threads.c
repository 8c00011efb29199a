// Threads, and what they do to each other.
#include "tests/runtime/programs/scenario.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREAD_COUNT = 4
};

static _Thread_local long own_calls;
static atomic_long all_calls;
static atomic_bool should_stop;

static __attribute__((noinline)) void counted_call(void)
{
    own_calls++;
    all_calls++;
}

static void *make_calls(void *count)
{
    for (long i = 0; i < (long)count; i++)
        counted_call();
    return (void *)own_calls;
}

static pthread_t start(void *(*function)(void *), long argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, function, (void *)argument) == 0);
    return thread;
}

static long join(pthread_t thread)
{
    void *result;
    pthread_join(thread, &result);
    return (long)result;
}

static void side_by_side(void)
{
    pthread_t threads[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++)
        threads[i] = start(make_calls, 100000);
    for (int i = 0; i < THREAD_COUNT; i++)
        SHOW(join(threads[i]));
    SHOW(all_calls);
}

static long mapped_pages(void)
{
    char text[100] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fgets(text, sizeof text, file));
    fclose(file);
    return strtol(text, NULL, 10);
}

static void come_and_go(void)
{
    join(start(make_calls, 1));
    long before = mapped_pages();
    for (int i = 0; i < 300; i++)
        join(start(make_calls, 1));
    SHOW(all_calls);
    SHOW(mapped_pages() - before < 1000);
}

static void *sleep_for_good(void *unused)
{
    while (!should_stop)
        pause();
    return unused;
}

static void cancelled(void)
{
    pthread_t thread = start(sleep_for_good, 0);
    pthread_setname_np(thread, "sleeper");
    SHOW(setuid(getuid())); // which signals every thread
    pthread_cancel(thread);
    SHOW(join(thread) == (long)PTHREAD_CANCELED);
}

static void *make_system_calls(void *unused)
{
    while (!should_stop)
        usleep(100);
    return unused;
}

static void fork_among_threads(void)
{
    pthread_t thread = start(make_system_calls, 0);
    for (int i = 0; i < 5; i++) {
        int status;
        if (fork() == 0)
            _exit((int)join(start(make_calls, i)));
        wait(&status);
        SHOW(status);
    }

    should_stop = true;
    join(thread);
}

static void *outlive(void *first)
{
    join((pthread_t)first);
    SHOW(make_calls((void *)3));
    return NULL;
}

static void first_ends_first(void)
{
    start(outlive, (long)pthread_self());
    pthread_exit(NULL);
}

int main(int count, char **arguments)
{
    static const Scenario SCENARIOS[] = {
        SCENARIO(side_by_side),       SCENARIO(come_and_go),      SCENARIO(cancelled),
        SCENARIO(fork_among_threads), SCENARIO(first_ends_first), {0},
    };
    return run_scenario(SCENARIOS, arguments[count > 1]);
}
