#include "tests/recorder/plugin/syscalls.h"

#include "tests/recorder/plugin/mappings.h"
#include "tests/recorder/plugin/writer.h"

#include <glib.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

static _Thread_local uint64_t arguments[3];
static _Thread_local uint64_t wakeups_at_entry;

static const void *guest_pointer(uint64_t address)
{
    return (const void *)address;
}

static void log_sleep(uint64_t address)
{
    const struct timespec *time = guest_pointer(address);
    writer_add_event(EVENT_SLEEP, (uint64_t)(time->tv_sec * 1000000000 + time->tv_nsec), NULL);
}

static void log_wake(_Atomic uint64_t *last)
{
    uint64_t wakeup = ++run_counters->wakeups;
    *last = wakeup;
    writer_add_event(EVENT_WAKE, wakeup, NULL);
}

static _Atomic uint64_t *last_futex_wake(void)
{
    return &run_counters->last_futex_wake[arguments[0] % FUTEX_BUCKETS];
}

static bool is_futex_wait(void)
{
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
}

// A futex that no system call woke was woken by the kernel, as a thread ended.
static void log_futex_wait(void)
{
    uint64_t wakeup = *last_futex_wake();
    writer_add_event(EVENT_WAIT, wakeup > wakeups_at_entry ? wakeup : run_counters->last_exit, NULL);
}

void syscalls_enter(G_GNUC_UNUSED uint64_t plugin, G_GNUC_UNUSED unsigned cpu, int64_t number, uint64_t a1,
                    uint64_t a2, uint64_t a3, G_GNUC_UNUSED uint64_t a4, G_GNUC_UNUSED uint64_t a5,
                    G_GNUC_UNUSED uint64_t a6, G_GNUC_UNUSED uint64_t a7, G_GNUC_UNUSED uint64_t a8)
{
    writer_end_block(true);
    arguments[0] = a1;
    arguments[1] = a2;
    arguments[2] = a3;
    wakeups_at_entry = run_counters->wakeups;
    if (number == SYS_futex && !is_futex_wait()) {
        log_wake(last_futex_wake());
    } else if (number == SYS_exit) {
        log_wake(&run_counters->last_exit);
        writer_add_event(EVENT_EXIT, 0, NULL);
    }
}

void syscalls_return(G_GNUC_UNUSED uint64_t plugin, G_GNUC_UNUSED unsigned cpu, int64_t number,
                     int64_t result)
{
    if (result < 0)
        return;
    if (number == SYS_mmap && (arguments[2] & PROT_EXEC))
        mappings_add((uint64_t)result);
    else if (number == SYS_clone && (arguments[0] & CLONE_THREAD))
        writer_add_event(EVENT_THREAD, (uint64_t)result, NULL);
    else if (number == SYS_prctl && arguments[0] == PR_SET_NAME)
        writer_add_event(EVENT_RENAME, 0, guest_pointer(arguments[1]));
    else if (number == SYS_nanosleep)
        log_sleep(arguments[0]);
    else if (number == SYS_clock_nanosleep && !(arguments[1] & TIMER_ABSTIME))
        log_sleep(arguments[2]);
    else if (number == SYS_futex && is_futex_wait())
        log_futex_wait();
}
