// A toy server: three threads each answer 1,000 requests. One request in a hundred is slow, because its user
// is not in the cache. With the argument `crash`, the closing report follows a null pointer.
#include "program.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define WORKERS 3
#define REQUESTS 1000
#define CACHE_SLOTS 64
#define REGULAR_USERS 48

typedef struct {
    unsigned id, last_used;
    uint32_t token;
} User;

typedef struct {
    char name[16];
    User cache[CACHE_SLOTS];
    User *last_user;
    unsigned clock;
    uint32_t checksum;
} Worker;

static uint32_t mix(uint32_t state, uint32_t value)
{
    return (state ^ value) * 16777619U;
}

static NOINLINE uint32_t hash_text(const char *text)
{
    uint32_t hash = 2166136261U;
    for (; *text; text++)
        hash = mix(hash, (uint8_t)*text);
    return hash;
}

static NOINLINE void write_number(char *text, unsigned number)
{
    for (int digit = 4; digit >= 0; digit--, number /= 10)
        text[digit] = (char)('0' + number % 10);
}

static NOINLINE unsigned parse_user(const char *request)
{
    unsigned id = 0;
    for (; *request; request++)
        if (*request >= '0' && *request <= '9')
            id = id * 10 + (unsigned)(*request - '0');
    return id;
}

static NOINLINE User *find_in_cache(Worker *worker, unsigned id)
{
    for (unsigned i = 0; i < CACHE_SLOTS; i++) {
        User *user = &worker->cache[(id + i) % CACHE_SLOTS];
        if (user->id == id)
            return user;
    }
    return NULL;
}

static NOINLINE User *evict_oldest(Worker *worker)
{
    User *oldest = &worker->cache[REGULAR_USERS + 1];
    for (User *user = oldest; user < worker->cache + CACHE_SLOTS; user++)
        if (user->last_used < oldest->last_used)
            oldest = user;
    return oldest;
}

static NOINLINE void read_from_disk(User *user, unsigned id)
{
    nanosleep(&(struct timespec){.tv_nsec = 15000}, NULL);
    user->id = id;
}

static NOINLINE void verify_password(Worker *worker, User *user)
{
    for (unsigned round = 0; round < 400; round++)
        user->token = mix(user->token, hash_text(worker->name + round % 2));
}

static NOINLINE User *load_user(Worker *worker, unsigned id)
{
    User *user = evict_oldest(worker);
    read_from_disk(user, id);
    verify_password(worker, user);
    return user;
}

static NOINLINE User *authenticate(Worker *worker, unsigned id)
{
    User *user = find_in_cache(worker, id);
    if (!user)
        user = load_user(worker, id);
    user->last_used = ++worker->clock;
    return user;
}

static NOINLINE uint32_t render_page(const User *user)
{
    char page[] = "<h1>Hello, user 00000</h1>";
    write_number(page + strlen("<h1>Hello, user "), user->id);
    return hash_text(page) ^ user->token;
}

static NOINLINE void handle_request(Worker *worker, const char *request)
{
    worker->last_user = authenticate(worker, parse_user(request));
    worker->checksum = mix(worker->checksum, render_page(worker->last_user));
}

static void *serve(void *argument)
{
    Worker *worker = argument;
    pthread_setname_np(pthread_self(), worker->name);
    for (unsigned id = 1; id <= REGULAR_USERS; id++)
        worker->cache[id].id = id;
    for (unsigned i = 0; i < REQUESTS; i++) {
        char request[] = "GET /user/00000";
        write_number(request + strlen("GET /user/"), i % 100 == 37 ? 1000 + i : 1 + i * 7 % REGULAR_USERS);
        handle_request(worker, request);
    }
    return NULL;
}

static NOINLINE void close_sessions(Worker *worker)
{
    worker->last_user = find_in_cache(worker, REQUESTS);
}

static NOINLINE void report(const Worker *worker)
{
    printf("%s: checksum %08x, last user %u\n", worker->name, worker->checksum, worker->last_user->id);
}

int main(int argc, char **argv)
{
    static Worker workers[WORKERS] = {{.name = "worker-1"}, {.name = "worker-2"}, {.name = "worker-3"}};
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, serve, &workers[i]);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    if (argc > 1 && strcmp(argv[1], "crash") == 0)
        close_sessions(&workers[WORKERS - 1]);
    for (int i = 0; i < WORKERS; i++)
        report(&workers[i]);
    return 0;
}
