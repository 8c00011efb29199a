// Stops ptview when its child has stopped, since the shell knows of ptview alone, and continues the child
// when the shell continues ptview. SIGCONT and SIGTSTP must be blocked in all threads.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t child;
    // Changes when a traced thread needs ptview, which then must not stay stopped. May be NULL.
    const _Atomic uint32_t *doorbell;
    bool child_takes_terminal; // for a process group of its own, as a shell does
    bool awaits_fg;            // ptview runs in the background for others, while the child is stopped
} Stops;

// Whether there is a controlling terminal, and so may be a shell that waits for a stop.
bool stops_may_matter(void);

// For a stop that came to the whole job, as from Ctrl-Z. Returns when both run again.
void stops_follow_job(Stops *stops);

// For a stop of the child alone, by signal `number`. Whoever continues the child will not continue ptview, so
// this also returns when the child is no longer stopped, and when the doorbell rings. Returns whether the
// child is still stopped, in which case the caller should call again in a while.
bool stops_follow_child(Stops *stops, int number);
