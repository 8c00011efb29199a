// Keeps the host's scheduler out of the log. Real threads would race for lazy binding, and a join would
// find its thread ended in one run and not in the next. So a new thread or process is held back until another
// one waits: each wait lets the oldest start. Tasks that are only created and joined thus run one at a time,
// and it is the encoder that interleaves them.
//
// Call these from system call hooks only. In any other, qemu counts the thread as running guest code, and
// would wait for it before it flushes its translations.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// For the creator of a task.
void turns_hold(int32_t tid);

// For the new task. It gives up after some seconds, in case the others wait for it by spinning.
void turns_wait(void);

// Lets the oldest held task start. With a `futex`, it starts only once the caller sleeps on that.
void turns_release_next(uint64_t futex, bool is_private);

// Lets all start, if the caller created one of them: it is about to wait in some other way, or to end.
void turns_release_all(void);
