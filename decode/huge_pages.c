#include "decode/huge_pages.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LARGE_ALLOCATION_BYTES = 4 << 20 // sure to contain a whole huge page
};

void *huge_pages_advise(void *allocation)
{
    size_t size = malloc_usable_size(allocation);
    if (size < LARGE_ALLOCATION_BYTES)
        return allocation;

    // The advice covers all of the allocation's pages, since realloc() can move a mapping without copying it
    // only while it is in one piece.
    size_t before = (uintptr_t)allocation % (size_t)getpagesize();
    madvise((char *)allocation - before, before + size, MADV_HUGEPAGE);
    return allocation;
}
