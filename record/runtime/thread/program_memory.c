#include "record/runtime/thread/program_memory.h"

#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/switch.h"

bool program_read(void *to, uint64_t address, size_t size)
{
    return copy_until_fault(to, (const void *)address, size) == 0;
}

bool program_write(uint64_t address, const void *from, size_t size)
{
    return copy_until_fault((void *)address, from, size) == 0;
}

// How much of `size` lies in the page of `address`, and so is readable as a whole or not at all.
static size_t size_in_page(uint64_t address, size_t size)
{
    size_t rest = PAGE_BYTES - address % PAGE_BYTES;
    return size < rest ? size : rest;
}

size_t program_read_some(void *to, uint64_t address, size_t size)
{
    size_t done = 0;
    while (done < size) {
        size_t part = size_in_page(address + done, size - done);
        if (!program_read((char *)to + done, address + done, part))
            break;
        done += part;
    }
    return done;
}

bool program_read_text(char *to, uint64_t address, size_t capacity)
{
    enum {
        STRIDE = 128
    };
    for (size_t done = 0; done < capacity;) {
        size_t part = size_in_page(address + done, capacity - done < STRIDE ? capacity - done : STRIDE);
        if (!program_read(to + done, address + done, part))
            return false;

        for (size_t end = done + part; done < end; done++)
            if (to[done] == '\0')
                return true;
    }
    return false;
}
