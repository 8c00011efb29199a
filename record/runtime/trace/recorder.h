// The runtime's side of the segment that it shares with the recorder: entries for threads, and messages.
#pragma once

#include "record/log/message.h"
#include "record/runtime/thread/thread.h"

// NULL if the recorder was gone before this program started.
extern Shared *shared;

void recorder_attach(void);
// False once the recording has ended or the recorder has died.
bool recorder_is_recording(void);
// Whether a program that this process execs could attach the segment.
bool recorder_is_in_reach(void);

void recorder_ring_doorbell(void);
// Sleeps for a while if `word` still has the value. Returns recorder_is_recording().
bool recorder_wait(_Atomic uint32_t *word, uint32_t value);

// Returns a live entry, or NULL if there is none to be had.
SharedThread *recorder_add_thread(int pid, int tid);
void recorder_end_thread(SharedThread *entry);
// Any live thread of that process, or NULL.
SharedThread *recorder_find_process(int pid);
// The entry that this process marked before its exec, or NULL. Ends those of the threads that the exec
// killed.
SharedThread *recorder_find_after_exec(void);

static inline SharedBuffers *recorder_buffers(const SharedThread *entry)
{
    return &shared->buffers[entry - shared->threads];
}

// Raises `threads_used` or `chunks_used`.
static inline void shared_raise(_Atomic uint32_t *used, uint32_t at_least)
{
    uint32_t count = *used;
    while (count < at_least && !atomic_compare_exchange_weak(used, &count, at_least))
        continue;
}

// These do nothing for a thread that is not recorded. They fill in the size, and the time unless it is set.
void recorder_send(Thread *thread, Message message, const void *payload, size_t size);
void recorder_send_text(Thread *thread, Message message, const char *text);
// Waits until the recorder has consumed all that the thread has sent. False if it never will.
bool recorder_wait_for_answer(Thread *thread);
