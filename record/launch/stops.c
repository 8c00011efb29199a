#include "record/launch/stops.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WATCH_PERIOD_NS = 20 * 1000 * 1000
};

static int open_terminal(void)
{
    return open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

// -1 without a terminal.
static pid_t foreground_group(void)
{
    int terminal = open_terminal();
    if (terminal < 0)
        return -1;
    pid_t group = tcgetpgrp(terminal);
    close(terminal);
    return group;
}

bool stops_may_matter(void)
{
    return foreground_group() >= 0;
}

static sigset_t set_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

// Returns the process that has continued ptview, or 0 if that is not known.
static pid_t stop_self(Stops *stops, int number)
{
    stops->child_takes_terminal |= foreground_group() == stops->child;

    sigset_t stop = set_of(SIGTSTP), resume = set_of(SIGCONT);
    raise(number);
    if (number == SIGTSTP) {
        pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
        pthread_sigmask(SIG_BLOCK, &stop, NULL);
    }
    siginfo_t signal;
    return sigtimedwait(&resume, &signal, &(struct timespec){0}) == SIGCONT ? signal.si_pid : 0;
}

// The shell gives the terminal and SIGCONT to ptview's process group, which the child may have left.
static void continue_child(Stops *stops)
{
    stops->awaits_fg = false;
    int terminal = stops->child_takes_terminal ? open_terminal() : -1;
    if (terminal >= 0) {
        if (tcgetpgrp(terminal) == getpgrp())
            tcsetpgrp(terminal, stops->child);
        close(terminal);
    }

    siginfo_t change = {0};
    waitid(P_PID, (id_t)stops->child, &change, WCONTINUED | WEXITED | WNOHANG | WNOWAIT);
    if (change.si_pid == 0)
        kill(getpgid(stops->child) == stops->child ? -stops->child : stops->child, SIGCONT);
}

void stops_follow_job(Stops *stops)
{
    stop_self(stops, SIGTSTP);
    continue_child(stops);
}

// False too for a process that a debugger holds, which may let it run at any time. Allocates nothing, as the
// watcher is a fork of a process with threads.
static bool is_stopped(const char *stat_path)
{
    char text[128] = "";
    int descriptor = open(stat_path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    (void)!read(descriptor, text, sizeof text - 1);
    close(descriptor);

    const char *name_end = strrchr(text, ')');
    return name_end && strncmp(name_end, ") T", 3) == 0;
}

// The watcher continues ptview again and again until ptview ends it, as ptview may have yet to stop.
G_GNUC_NORETURN static void watch(const Stops *stops, pid_t ptview, const char *stat_path, uint32_t rings)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == ptview) {
        nanosleep(&(struct timespec){.tv_nsec = WATCH_PERIOD_NS}, NULL);
        if (!is_stopped(stat_path) || (stops->doorbell && *stops->doorbell != rings))
            kill(ptview, SIGCONT);
    }
    _exit(0);
}

// Returns whether ptview was continued by another than the watcher, and so is to continue the child.
static bool stop_under_watch(Stops *stops, int number, const char *stat_path)
{
    pid_t ptview = getpid();
    uint32_t rings = stops->doorbell ? *stops->doorbell : 0;
    pid_t watcher = fork();
    if (watcher == 0)
        watch(stops, ptview, stat_path, rings);
    if (watcher < 0)
        return false;

    pid_t sender = stop_self(stops, number == SIGTSTP ? SIGTSTP : SIGSTOP);
    kill(watcher, SIGKILL);
    waitpid(watcher, NULL, 0);
    return sender != watcher;
}

bool stops_follow_child(Stops *stops, int number)
{
    // A shell's fg sends no SIGCONT to a job that runs, so only the terminal tells of it.
    g_autofree char *stat_path = g_strdup_printf("/proc/%d/stat", stops->child);
    bool has_had_fg = stops->awaits_fg && foreground_group() == getpgrp();
    if (is_stopped(stat_path) && (has_had_fg || stop_under_watch(stops, number, stat_path))) {
        continue_child(stops);
        return false;
    }

    bool is_still_stopped = is_stopped(stat_path);
    stops->awaits_fg = is_still_stopped && foreground_group() != getpgrp();
    return is_still_stopped;
}
