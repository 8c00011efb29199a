#include "record/runtime/system/lock.h"

#include "record/runtime/system/kernel.h"

#include <linux/futex.h>

enum {
    FREE,
    HELD,
    WAITED_FOR,
};

void lock_take(Lock *lock)
{
    uint32_t expected = FREE;
    if (atomic_compare_exchange_strong(&lock->state, &expected, HELD))
        return;

    while (atomic_exchange(&lock->state, WAITED_FOR) != FREE)
        KERNEL(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, WAITED_FOR);
}

void lock_release(Lock *lock)
{
    if (atomic_exchange(&lock->state, FREE) == WAITED_FOR)
        KERNEL(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}
