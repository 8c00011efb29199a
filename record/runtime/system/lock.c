#include "record/runtime/system/lock.h"

#include "record/runtime/system/kernel.h"

#include <linux/futex.h>

enum {
    FREE,
    HELD,
    WAITED_FOR,
};

bool lock_try(Lock *lock)
{
    uint32_t expected = FREE;
    return atomic_compare_exchange_strong(&lock->state, &expected, HELD);
}

void lock_take(Lock *lock)
{
    if (lock_try(lock))
        return;

    while (atomic_exchange(&lock->state, WAITED_FOR) != FREE)
        KERNEL(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, WAITED_FOR);
}

void lock_release(Lock *lock)
{
    if (atomic_exchange(&lock->state, FREE) == WAITED_FOR)
        KERNEL(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}
