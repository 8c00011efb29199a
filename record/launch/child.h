// The process that ptview starts. It shares ptview's streams, terminal, process group and environment, and
// ptview stands in for it towards the shell: it passes signals on, and stops when the child stops.
#pragma once

#include "record/base/failure.h"
#include "record/launch/stops.h"

#include <signal.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    int gate; // a socket: a byte lets the child go on, and an errno comes back if its exec fails
    sigset_t awaited;
    bool was_asked_to_stop; // SIGTSTP came, as from Ctrl-Z
    int lone_stop;          // the signal that has stopped the child but not ptview, or 0
    Stops stops;
    int status; // once it has ended: as a shell shows it, 128 + N after a signal
} Child;

// Runs in the child, which is a copy of a process with one thread. Returns only if it fails, with an errno.
typedef int ChildExec(void *data);

// The child waits for child_release(). Call this before any thread is started: it blocks the signals that
// child_wait() takes, for good, and threads inherit that.
bool child_fork(Child *child, ChildExec *exec, void *data, GError **error);
// Lets it exec. Returns 0, or the errno of an exec that failed.
int child_release(Child *child);
// Ends a child that has not been released.
void child_abandon(Child *child);

typedef enum {
    CHILD_ENDED,
    CHILD_SIGUSR2, // ptview got that signal, and the child runs on
} ChildEvent;

ChildEvent child_wait(Child *child);
