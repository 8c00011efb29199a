// Every thread's state and stack at one time.
#pragma once

#include "model/waits/waker.h"

typedef enum {
    THREAD_RUNNING,
    THREAD_BLOCKED,
    THREAD_RUNNABLE, // preempted
    THREAD_PAUSED,   // blocked in the recorder
    THREAD_ENDED,
    THREAD_CRASHED,
    THREAD_UNKNOWN, // not yet seen, or the records do not tell
} ThreadState;

// As JSON has it: "running" and so on.
const char *thread_state_name(ThreadState state);

typedef struct {
    uint32_t thread;
    ThreadState state;
    uint64_t since;    // when it came into that state; NO_TIME if that is not known
    ThreadStack stack; // of a thread that has ended, its last
} ThreadMoment;

typedef struct {
    uint64_t time;   // END_OF_TIME in a trace without a clock
    GArray *threads; // ThreadMoment: those with flow. The likely wakers come first, then the waiter.

    // Only at the end of a wait:
    bool has_wait;
    Wait wait;
    Waker waker;
    Waker first_waker; // as waker_find_first() gives it
} Moment;

// Covers the selection's processes and threads, without the frames that it hides. END_OF_TIME stands for the
// end of the flow: the time when the last thread to run traced code left the CPU. Fails as calls_follow()
// does.
Moment *moment_at(Session *session, const Selection *selection, uint64_t time, Progress *progress,
                  GError **error);
// The same for the last nanosecond of a wait, and with the likely waker, even if that is not selected.
Moment *moment_after_wait(Session *session, const Selection *selection, const Wait *wait, Progress *progress,
                          GError **error);
void moment_free(Moment *moment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Moment, moment_free)

// The thread as the moment's waker or first waker, or NULL if it is neither.
const Waker *moment_waker(const Moment *moment, uint32_t thread);
// As in "likely waker".
const char *moment_waker_title(const Moment *moment, const Waker *waker);

// Both return text for people, which is not escaped and which the caller frees.

// As in "blocked for 354 us".
char *moment_describe_state(const Moment *moment, const ThreadMoment *row);
// Sentences on the moment's wait, and how it ended.
char *moment_describe_wait(const Moment *moment, const Session *session);
