// The limit on the process's address space, as `ulimit -v` sets it. What is only reserved counts against it
// too.
#pragma once

#include <stdint.h>
#include <sys/resource.h>

#define NO_ADDRESS_LIMIT UINT64_MAX

// In bytes.
static inline uint64_t address_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return NO_ADDRESS_LIMIT;
    return limit.rlim_cur;
}
