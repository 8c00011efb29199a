#include "decode/pages.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LEAST_BYTES_FOR_HUGE_PAGES = 4 << 20, // sure to contain a whole one
    LEAST_BYTES_TO_POPULATE = 128 << 10,  // malloc() serves less from pages that it has used before
};

// The advice covers all of the allocation's pages, since realloc() can move a mapping without copying it only
// while it is in one piece.
static void *advise(void *allocation, size_t least_bytes, int advice)
{
    size_t size = malloc_usable_size(allocation), before = (uintptr_t)allocation % (size_t)getpagesize();
    if (size >= least_bytes)
        madvise((char *)allocation - before, before + size, advice);
    return allocation;
}

void *pages_prefer_huge(void *allocation)
{
    return advise(allocation, LEAST_BYTES_FOR_HUGE_PAGES, MADV_HUGEPAGE);
}

void *pages_populate(void *allocation)
{
    return advise(pages_prefer_huge(allocation), LEAST_BYTES_TO_POPULATE, MADV_POPULATE_WRITE);
}
