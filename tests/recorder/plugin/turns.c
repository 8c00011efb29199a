#include "tests/recorder/plugin/turns.h"

#include "tests/recorder/plugin/writer.h"

#include <glib.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PATIENCE_US (INT64_C(10) * G_USEC_PER_SEC)
#define POLL_US 500

static _Thread_local bool has_created;

void turns_hold(int32_t tid)
{
    Turn *turn = &run_counters->turns[run_counters->turns_held++ % MOST_TURNS];
    turn->is_released = false;
    turn->tid = tid;
    has_created = true;
}

// Moving a futex's sleepers to the same futex counts them, and wakes none.
static bool has_sleeper(const Turn *turn)
{
    int operation = FUTEX_REQUEUE | (turn->is_private ? FUTEX_PRIVATE_FLAG : 0);
    return syscall(SYS_futex, turn->futex, operation, 0, 1L, turn->futex) != 0;
}

static bool may_start(int32_t tid)
{
    for (size_t i = 0; i < MOST_TURNS; i++) {
        const Turn *turn = &run_counters->turns[i];
        if (turn->tid == tid && turn->is_released)
            return !turn->futex || turn->releaser != getpid() || has_sleeper(turn);
    }
    return false;
}

void turns_wait(void)
{
    has_created = false;

    int32_t tid = gettid();
    int64_t deadline = g_get_monotonic_time() + PATIENCE_US;
    while (!may_start(tid) && g_get_monotonic_time() < deadline)
        g_usleep(POLL_US);
}

void turns_release_next(uint64_t futex, bool is_private)
{
    uint32_t index = run_counters->turns_released;
    do {
        if (index == run_counters->turns_held)
            return;
    } while (!atomic_compare_exchange_weak(&run_counters->turns_released, &index, index + 1));

    Turn *turn = &run_counters->turns[index % MOST_TURNS];
    turn->futex = futex;
    turn->is_private = is_private;
    turn->releaser = getpid();
    turn->is_released = true;
}

void turns_release_all(void)
{
    while (has_created && run_counters->turns_released != run_counters->turns_held)
        turns_release_next(0, false);
}
