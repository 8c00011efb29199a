// A thread that hangs runs no more code, but its calls stay open. This lengthens them by that last wait, so
// that a deadlock has its true width. For follow_waits.c.
#pragma once

#include "model/calls/call.h"
#include "model/work/progress.h"

// Start with the first three fields, and NO_INDEX as the thread.
typedef struct {
    Session *session;
    const Selection *selection;
    const Progress *progress;

    uint32_t thread; // that the rest is of
    bool has_wait;
    Position position; // of the thread's last instruction
    Pause pause;       // whatever time is selected
} LastWait;

// Takes a call as calls_follow() leaves it. If its thread blocked in it for good, adds that time to the call
// and returns true; `last->pause` is then the wait.
bool last_wait_lengthen(LastWait *last, Call *call);
