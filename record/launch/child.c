#include "record/launch/child.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_AFTER_SIGNAL = 128,
    // A stop of the child alone must last this long for ptview to follow it. Tools stop a program for
    // moments.
    LONE_STOP_NS = 200 * 1000 * 1000,
};

static sigset_t awaited_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGUSR2, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGTSTP};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

G_GNUC_NORETURN static void run_child(int gate, ChildExec *exec, void *data)
{
    char go;
    if (read(gate, &go, sizeof go) == sizeof go) {
        int number = exec(data);
        (void)!write(gate, &number, sizeof number);
    }
    _exit(FAILURE_OWN);
}

bool child_fork(Child *child, ChildExec *exec, void *data, GError **error)
{
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
        return record_fail(error, FAILURE_OWN, "cannot start the command: %s", g_strerror(errno));
    *child = (Child){.gate = gate[0], .awaited = awaited_signals()};

    // With SIGPIPE and SIGXFSZ blocked, a write that fails gives an error. An ignored SIGCHLD would discard
    // the exit status. The child gets back what ptview was started with.
    sigset_t blocked = child->awaited, inherited_mask;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGCONT); // see stops.h
    sigprocmask(SIG_BLOCK, &blocked, &inherited_mask);
    sighandler_t inherited_action = signal(SIGCHLD, SIG_DFL);

    child->pid = fork();
    if (child->pid == 0) {
        close(gate[0]);
        signal(SIGCHLD, inherited_action);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        run_child(gate[1], exec, data);
    }

    int number = errno;
    child->stops.child = child->pid;
    close(gate[1]);
    if (child->pid > 0)
        return true;
    close(gate[0]);
    return record_fail(error, FAILURE_OWN, "cannot start the command: %s", g_strerror(number));
}

int child_release(Child *child)
{
    int number = 0;
    if (write(child->gate, "", 1) == 1 && read(child->gate, &number, sizeof number) == sizeof number)
        waitpid(child->pid, NULL, 0);
    close(child->gate);
    return number;
}

void child_abandon(Child *child)
{
    close(child->gate);
    waitpid(child->pid, NULL, 0);
}

// 0 if it is not known.
static pid_t parent_of(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *status = NULL;
    static const char label[] = "\nPPid:";
    const char *line = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, label) : NULL;
    return line ? (pid_t)g_ascii_strtoll(line + strlen(label), NULL, 10) : 0;
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
    while (pid > 1 && pid != ancestor)
        pid = parent_of(pid);
    return pid == ancestor;
}

// The terminal signals the whole process group, and so does a command that calls kill(0, ...). The child
// has those signals already. Only a hangup goes to the session's leader alone.
static bool missed_child(const Child *child, const siginfo_t *signal)
{
    if (signal->si_code == SI_KERNEL)
        return signal->si_signo == SIGHUP && getsid(0) == getpid();
    return !descends_from(signal->si_pid, child->pid);
}

// The shell takes the terminal back when ptview stops, so that must wait until the child has put the
// terminal in order and stopped.
static void note_stop(Child *child, int number)
{
    child->lone_stop = 0;
    if (child->was_asked_to_stop)
        stops_follow_job(&child->stops);
    else if (number == SIGTSTP || stops_may_matter())
        child->lone_stop = number;
    child->was_asked_to_stop = false;
}

static bool has_ended(Child *child)
{
    int status;
    if (waitpid(child->pid, &status, WNOHANG | WUNTRACED) != child->pid)
        return false;

    if (WIFSTOPPED(status)) {
        note_stop(child, WSTOPSIG(status));
        return false;
    }
    child->status = WIFSIGNALED(status) ? STATUS_AFTER_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
    return true;
}

ChildEvent child_wait(Child *child)
{
    for (;;) {
        siginfo_t signal;
        static const struct timespec patience = {.tv_nsec = LONE_STOP_NS};
        int number = sigtimedwait(&child->awaited, &signal, child->lone_stop ? &patience : NULL);
        if (number < 0 && errno == EAGAIN && !stops_follow_child(&child->stops, child->lone_stop))
            child->lone_stop = 0;
        if (number == SIGCHLD && has_ended(child))
            return CHILD_ENDED;
        if (number == SIGUSR2)
            return CHILD_SIGUSR2;
        if (number < 0 || number == SIGCHLD)
            continue;

        child->was_asked_to_stop |= number == SIGTSTP;
        if (missed_child(child, &signal))
            kill(child->pid, number);
    }
}
