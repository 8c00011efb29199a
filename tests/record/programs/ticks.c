// Calls first(), then tick() COUNT times, then last(), and prints "done". With a COUNT of 0 it ticks for as
// long as the file `keep-going` exists. The file `count` always holds how many ticks have ended.
//
//     ticks COUNT [crash]
#include "../../programs/program.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile uint64_t *count;
static volatile unsigned sink;
static int *volatile nowhere;

static NOINLINE void first(void)
{
    sink = 1;
}

static NOINLINE void tick(void)
{
    for (unsigned i = 0; i < 8; i++)
        if ((*count >> i) & 1)
            sink += i;
    ++*count;
}

static NOINLINE void last(void)
{
    sink = 2;
}

static NOINLINE void crash(void)
{
    sink = 3;
    *nowhere = 1;
    sink = 4;
}

int main(int argc, char **argv)
{
    int file = open("count", O_RDWR | O_CREAT, 0600);
    if (argc < 2 || ftruncate(file, sizeof *count) != 0)
        return 2;
    count = mmap(NULL, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    *count = 0;
    uint64_t wanted = strtoull(argv[1], NULL, 10);

    first();
    while (wanted ? *count < wanted : *count % 4096 != 0 || access("keep-going", F_OK) == 0)
        tick();
    last();

    if (argc > 2)
        crash();
    puts("done");
    return 0;
}
