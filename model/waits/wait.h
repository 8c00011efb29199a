// The times that a thread spent off the CPU, from the switch records.
#pragma once

#include "model/session/session.h"

typedef struct {
    uint32_t thread;
    uint64_t from, to; // `to` is END_OF_TIME if the thread never ran again
    // The thread was preempted, so it could have run all along. Otherwise it blocked; the records do not say
    // how long it then waited for a CPU after it was woken.
    bool is_runnable;
    // It blocked in ptview's software engine, as when the disk is slow. The program did not ask to wait.
    bool is_for_recorder;
} Wait;

// The wait that follows an execution. False if the records do not show one, as when the thread ended.
bool wait_after(const Session *session, uint32_t execution, Wait *wait);

// The thread's wait that has the most time in [from, to]. False if none touches that time.
bool wait_longest(const Session *session, uint32_t thread, uint64_t from, uint64_t to, Wait *wait);

// The rank, among the thread's executions, of the first that ends after `time`; their count if there is none.
guint wait_rank_at(const Schedule *schedule, uint32_t thread, uint64_t time);

// When the thread ended, if that was at or after `since`. Otherwise END_OF_TIME.
uint64_t wait_exit_time(const Session *session, uint32_t thread, uint64_t since);
