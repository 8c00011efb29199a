#include "tests/recorder/plugin/syscalls.h"

#include "tests/recorder/plugin/mappings.h"
#include "tests/recorder/plugin/signal_frame.h"
#include "tests/recorder/plugin/timer.h"
#include "tests/recorder/plugin/turns.h"
#include "tests/recorder/plugin/writer.h"

#include <dlfcn.h>
#include <err.h>
#include <glib.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static char *plugin_option;
static _Atomic uint64_t handlers[NSIG];
static _Thread_local uint64_t arguments[4];
static _Thread_local uint64_t wakeups_at_entry;
static _Thread_local bool has_started;

void syscalls_start(const char *plugin_argument)
{
    has_started = true;

    Dl_info self;
    dladdr(&plugin_option, &self);
    g_autoptr(GString) path = g_string_new(self.dli_fname);
    g_autoptr(GString) argument = g_string_new(plugin_argument);
    g_string_replace(path, ",", ",,", 0);
    g_string_replace(argument, ",", ",,", 0);
    plugin_option = g_strdup_printf("%s,%s", path->str, argument->str);
}

Handling syscalls_handling_at(uint64_t address)
{
    for (int number = 1; number < NSIG; number++)
        if (handlers[number] == address)
            return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL
                       ? HANDLES_FAULT
                       : HANDLES_SIGNAL;
    return HANDLES_NOTHING;
}

static void *guest_pointer(uint64_t address)
{
    return (void *)address;
}

// The kernel's sigaction begins with the handler, the flags and the restorer.
static void note_handler(uint64_t signal, const uint64_t *action)
{
    handlers[signal] = action[0];
    if (action[2])
        signal_frame_set_restorer(action[2]);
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

// qemu would let the new program run unwatched.
static void exec_under_qemu(const char *path, char **argv, char **environment)
{
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, "qemu-x86_64", "-plugin", plugin_option, "-0", argv[0], path, NULL);
    g_strv_builder_addv(command, (const char **)argv + 1);
    execve("/proc/self/exe", g_strv_builder_end(command), environment);
    err(1, "cannot start qemu for %s", path);
}

static void log_new_task(int64_t number, uint64_t id)
{
    if (id == 0) {
        writer_leave_parent();
        turns_wait();
        return;
    }

    bool is_thread = number == SYS_clone && (arguments[0] & CLONE_THREAD);
    writer_add_event(is_thread ? EVENT_THREAD : EVENT_FORK, id, NULL);
    turns_hold((int32_t)id);
}

// A new thread is held at its first system call, before which libc touches nothing that threads share.
static void take_turns(int64_t number)
{
    if (!has_started)
        turns_wait();
    has_started = true;

    switch (number) {
    case SYS_futex:
        if (is_futex_wait() &&
            *(const _Atomic uint32_t *)guest_pointer(arguments[0]) == (uint32_t)arguments[2])
            turns_release_next(arguments[0], arguments[1] & FUTEX_PRIVATE_FLAG);
        break;
    case SYS_wait4:
    case SYS_waitid:
        turns_release_next(0, false);
        break;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_sched_yield:
    case SYS_pause:
    case SYS_poll:
    case SYS_read:
    case SYS_execve:
    case SYS_exit:
    case SYS_exit_group:
        turns_release_all();
        break;
    default:
        break;
    }
}

static bool is_setting_the_timer(int64_t number)
{
    return number == SYS_setitimer && arguments[0] == ITIMER_REAL && arguments[1];
}

void syscalls_enter(G_GNUC_UNUSED uint64_t plugin, G_GNUC_UNUSED unsigned cpu, int64_t number, uint64_t a1,
                    uint64_t a2, uint64_t a3, uint64_t a4, G_GNUC_UNUSED uint64_t a5,
                    G_GNUC_UNUSED uint64_t a6, G_GNUC_UNUSED uint64_t a7, G_GNUC_UNUSED uint64_t a8)
{
    writer_end_block(true);
    arguments[0] = a1;
    arguments[1] = a2;
    arguments[2] = a3;
    arguments[3] = a4;
    wakeups_at_entry = run_counters->wakeups;
    take_turns(number);

    if (number == SYS_futex && !is_futex_wait()) {
        log_wake(last_futex_wake());
    } else if (number == SYS_exit) {
        log_wake(&run_counters->last_exit);
        writer_add_event(EVENT_EXIT, 0, NULL);
    } else if (number == SYS_exit_group) {
        log_wake(&run_counters->last_exit);
    } else if (is_setting_the_timer(number)) {
        timer_begin_setting(guest_pointer(a2));
    } else if (number == SYS_execve && access(guest_pointer(a1), X_OK) == 0) {
        exec_under_qemu(guest_pointer(a1), guest_pointer(a2), guest_pointer(a3));
    }
}

void syscalls_return(G_GNUC_UNUSED uint64_t plugin, G_GNUC_UNUSED unsigned cpu, int64_t number,
                     int64_t result)
{
    if (number == SYS_rt_sigreturn && result != QEMU_SYSCALL_RESTARTS)
        writer_add_event(EVENT_SIGNAL_RETURN, signal_frame_take_redirection(), NULL);
    if (is_setting_the_timer(number))
        timer_end_setting(guest_pointer(arguments[1]));
    if (result < 0)
        return;

    if (number == SYS_mmap && (arguments[2] & PROT_EXEC) && !(arguments[3] & MAP_ANONYMOUS))
        mappings_add((uint64_t)result);
    else if (number == SYS_munmap)
        mappings_remove(arguments[0], arguments[1]);
    else if (number == SYS_clone || number == SYS_fork || number == SYS_vfork)
        log_new_task(number, (uint64_t)result);
    else if (number == SYS_wait4 && result > 0)
        writer_add_event(EVENT_WAIT, run_counters->last_exit, NULL);
    else if (number == SYS_rt_sigaction && arguments[1])
        note_handler(arguments[0], guest_pointer(arguments[1]));
    else if (number == SYS_prctl && arguments[0] == PR_SET_NAME)
        writer_add_event(EVENT_RENAME, 0, guest_pointer(arguments[1]));
    else if (number == SYS_nanosleep)
        log_sleep(arguments[0]);
    else if (number == SYS_clock_nanosleep && !(arguments[1] & TIMER_ABSTIME))
        log_sleep(arguments[2]);
    else if (number == SYS_futex && is_futex_wait())
        log_futex_wait();
}
