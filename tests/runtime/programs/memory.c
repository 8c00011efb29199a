// Programs that have their own plans for the address space.
#include "tests/runtime/programs/scenario.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define MEGABYTE ((size_t)1 << 20)

static char **own_arguments;
static atomic_bool is_done;

static void *keep_busy(void *unused)
{
    char text[32];
    for (int i = 0; !is_done; i++)
        snprintf(text, sizeof text, "%d", i);
    return unused;
}

static bool map_at(uintptr_t start, size_t size, int flag)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flag;
    return mmap((void *)start, size, PROT_NONE, flags, -1, 0) == (void *)start;
}

static void fixed_addresses(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, keep_busy, NULL);
    SHOW(map_at(1536 * MEGABYTE, 512 * MEGABYTE, MAP_FIXED_NOREPLACE));
    SHOW(map_at(1024 * MEGABYTE, 512 * MEGABYTE, MAP_FIXED));
    SHOW(munmap((void *)(256 * MEGABYTE), 2048 * MEGABYTE));
    is_done = true;
    SHOW(pthread_join(thread, NULL));
}

// Only the translator has memory that is writable and executable.
static void over_translated_code(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    REQUIRE(maps);
    uintptr_t start = 0;
    for (char line[512]; !start && fgets(line, sizeof line, maps);)
        if (strstr(line, " rwxp "))
            start = strtoul(line, NULL, 16);
    fclose(maps);
    SHOW(!start || map_at(start, MEGABYTE, MAP_FIXED));
}

static void show_room(int resource)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    void *volatile small = malloc(100 * MEGABYTE), *volatile large = malloc(1200 * MEGABYTE);
    printf("limits %lu %lu, room %d %d\n", limit.rlim_cur, limit.rlim_max, small != NULL, large != NULL);
    free(small);
    free(large);
}

static void inherited_limits(void)
{
    show_room(RLIMIT_AS);
    show_room(RLIMIT_DATA);
}

static void lower_limit(int resource, rlim_t soft, rlim_t hard)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    skip_unless(limit.rlim_max == RLIM_INFINITY, "memory is limited already");
    SHOW(setrlimit(resource, &(struct rlimit){soft, hard}));
    SHOW(setrlimit(resource, &(struct rlimit){hard + 1, hard}));
    show_room(resource);
}

static void lowered_limits(void)
{
    lower_limit(RLIMIT_DATA, 150 * MEGABYTE + 1, 300 * MEGABYTE);
    lower_limit(RLIMIT_AS, 200 * MEGABYTE, 200 * MEGABYTE);
    execl(own_arguments[0], own_arguments[0], "inherited_limits", NULL);
}

int main(int count, char **arguments)
{
    static const Scenario SCENARIOS[] = {
        SCENARIO(fixed_addresses),
        SCENARIO(over_translated_code),
        SCENARIO(inherited_limits),
        SCENARIO(lowered_limits),
        {0},
    };
    own_arguments = arguments;
    return run_scenario(SCENARIOS, arguments[count > 1]);
}
