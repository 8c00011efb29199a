// A request is slow because another thread holds the lock of the cache while it waits for the disk. With the
// argument `deadlock`, two threads take two locks in opposite orders instead, and the program gives up on
// them. With `queue`, two requests wait for the cache at once, and the first passes the lock to the second.
#include "program.h"

#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define REQUESTS 200
#define SLOW_REQUEST 120

// A second build makes `render_reply` slower.
#ifndef REPLY_WORK
#define REPLY_WORK 20
#endif

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER, log_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t may_flush, has_lock;
static int cache_waiters = 1;

static void sleep_ms(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

// On a busy machine, no sleep is sure to last until the other threads have blocked. Moving a futex's sleepers
// to the same futex counts them, and the recorder gives `poll` no duration.
static NOINLINE void await_waiters(pthread_mutex_t *lock, int count)
{
    do
        poll(NULL, 0, 20);
    while (syscall(SYS_futex, lock, FUTEX_REQUEUE_PRIVATE, 0, (long)INT_MAX, lock) < count);
}

static NOINLINE void spin(unsigned count)
{
    while (count-- > 0)
        work();
}

static NOINLINE void write_to_disk(void)
{
    sleep_ms(30);
    work();
}

static NOINLINE void flush_cache(void)
{
    pthread_mutex_lock(&cache_lock);
    sem_post(&has_lock);
    await_waiters(&cache_lock, cache_waiters);
    write_to_disk();
    pthread_mutex_unlock(&cache_lock);
    work();
}

static void *flusher(void *unused)
{
    pthread_setname_np(pthread_self(), "flusher");
    sem_wait(&may_flush);
    flush_cache();
    sleep_ms(10);
    return unused;
}

static NOINLINE void parse_request(void)
{
    spin(30);
    work();
}

static NOINLINE void look_up(void)
{
    pthread_mutex_lock(&cache_lock);
    spin(10);
    pthread_mutex_unlock(&cache_lock);
    work();
}

static NOINLINE void render_reply(void)
{
    for (unsigned i = 0; i < REPLY_WORK; i++)
        work();
}

static NOINLINE void handle_request(void)
{
    parse_request();
    look_up();
    render_reply();
    work();
}

static void *serve(void *unused)
{
    pthread_setname_np(pthread_self(), "server");
    for (unsigned i = 0; i < REQUESTS; i++) {
        if (i == SLOW_REQUEST) {
            sem_post(&may_flush);
            sem_wait(&has_lock);
        }
        handle_request();
    }
    return unused;
}

static NOINLINE void *log_then_cache(void *unused)
{
    pthread_mutex_lock(&log_lock);
    sem_post(&has_lock);
    sem_wait(&may_flush);
    pthread_mutex_lock(&cache_lock);
    return unused;
}

static NOINLINE void *cache_then_log(void *unused)
{
    sem_wait(&has_lock);
    pthread_mutex_lock(&cache_lock);
    sem_post(&may_flush);
    pthread_mutex_lock(&log_lock);
    return unused;
}

// The number of the first is a constant that passes through two registers. That of the second comes from
// memory.
static NOINLINE void call_by_number(void)
{
    static volatile long number = SYS_getuid;
    syscall(SYS_getppid);
    syscall(number);
    work();
}

static void *serve_once(void *unused)
{
    handle_request();
    return unused;
}

static void queue_up(void)
{
    pthread_t holder, waiters[2];
    cache_waiters = 2;
    pthread_create(&holder, NULL, flusher, NULL);
    sem_post(&may_flush);
    sem_wait(&has_lock);

    for (int i = 0; i < 2; i++)
        pthread_create(&waiters[i], NULL, serve_once, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(waiters[i], NULL);
    pthread_join(holder, NULL);
}

int main(int argc, char **argv)
{
    sem_init(&may_flush, 0, 0);
    sem_init(&has_lock, 0, 0);
    call_by_number();
    if (argc > 1 && strcmp(argv[1], "queue") == 0) {
        queue_up();
        return 0;
    }

    int hangs = argc > 1 && strcmp(argv[1], "deadlock") == 0;
    pthread_t first, second;
    pthread_create(&first, NULL, hangs ? log_then_cache : flusher, NULL);
    pthread_create(&second, NULL, hangs ? cache_then_log : serve, NULL);
    if (hangs) {
        await_waiters(&cache_lock, 1);
        await_waiters(&log_lock, 1);
        sleep_ms(300);
        _exit(0);
    }

    pthread_join(second, NULL);
    pthread_join(first, NULL);
    return 0;
}
