// A lock between the threads of one address space. A zeroed one is free. Signal handlers never take one.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    _Atomic uint32_t state;
} Lock;

void lock_take(Lock *lock);
void lock_release(Lock *lock);
