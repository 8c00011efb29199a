// System calls for a runtime that has no C library. Each returns what the kernel does: -errno on failure.
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#define PAGE_BYTES UINT64_C(4096)

static inline long kernel_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

// KERNEL(SYS_close, fd): takes up to six integers or pointers.
#define KERNEL(...) KERNEL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_PADDED(number, a, b, c, d, e, f, ...)                                                         \
    kernel_call((long)(number), (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool is_error(long result)
{
    return result < 0 && result > -4096;
}

static inline uint64_t page_floor(uint64_t address)
{
    return address & ~(PAGE_BYTES - 1);
}

static inline uint64_t page_ceiling(uint64_t address)
{
    return page_floor(address + PAGE_BYTES - 1);
}

// Zeroed memory that takes room only once it is touched. NULL if there is none.
void *kernel_allocate(size_t size);
void kernel_free(void *memory, size_t size);

// Writes the path of an open file to `path`, which has PATH_MAX bytes. Fails without /proc.
bool kernel_path_of(int fd, char *path);

// Says why the runtime cannot go on, and ends the process with ptview's status for its own failures.
_Noreturn void fail(const char *reason);
