// All that the runtime knows of one thread of the program. The gs base points at it.
#pragma once

#include "record/log/shared.h"
#include "record/runtime/system/lock.h"
#include "record/runtime/thread/layout.h"
#include "record/runtime/thread/signal_state.h"
#include "record/runtime/x86/instruction.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    THREAD_STACK_SIZE = 64 << 10,
    THREAD_SIGNAL_STACK_SIZE = 64 << 10,
    THREAD_UNREAD_LOG_SIZE = 32 << 10,
};

// The state of a thread's log. See trace/writer.h.
typedef struct {
    SharedThread *shared; // NULL if the thread is not recorded, or no longer
    uint8_t *chunk_limit; // a log that has grown past this needs a new chunk
    bool is_on, is_paused;
    uint8_t *start; // the log after the latest LOG_START, and its address
    uint64_t start_pc;
    uint32_t step;         // the bytes of log between two readings of the clock
    uint32_t tick_inverse; // 2^32 over the TSC ticks that should lie between them
    uint64_t last_tsc;     // the latest reading
    int64_t off_cpu;       // the wall clock less the thread's CPU clock, when last compared
} TraceState;

typedef struct Thread {
    // Translated code and the assembly use the fields down to `mismatches_left`.
    uint64_t registers[REGISTER_COUNT], flags; // the program's, while the runtime runs
    uint8_t *log;                              // the end of the log, whenever r11 does not hold it
    uint8_t *volatile log_limit;               // a poll that finds the log past this calls the runtime
    uint64_t displaced_r11, displaced_rax, displaced_other; // the program's, while translated code uses them
    const void *resume;                                     // where the assembly goes on
    uint8_t *stack;                                         // the top of the runtime's stack
    struct Thread *self;
    uint32_t exit;                // the Exit by which the thread left the cache
    volatile uint32_t has_signal; // `signals.caught` waits to be delivered
    int32_t mismatches_left;      // in the lookup tables' chains, until one counts as a miss

    uint32_t promotions;         // how often one has
    uint64_t pc;                 // the program's next instruction, while the runtime runs
    uint64_t replaced_rsp;       // translated code stores it before an instruction that loads another
    struct Cache *_Atomic cache; // the cache that the thread is using, which may not be freed
    TraceState trace;
    SignalState signals;

    bool is_vfork_child; // its parent frees it, and what it allocated:
    const char **exec_arguments;
    size_t exec_arguments_size;
    int comm_fd, comm_tid; // the comm file of /proc that it has open, if the tid is not 0
    struct Thread *next, *previous;

    uint8_t unread_log[THREAD_UNREAD_LOG_SIZE]; // the chunk of a thread that is not recorded
    _Alignas(64) uint8_t stack_memory[THREAD_STACK_SIZE];
    uint8_t signal_stack[THREAD_SIGNAL_STACK_SIZE];
} Thread;

// Guards the list of threads, the code map and all changes to the cache.
extern Lock runtime_lock;

// The threads that share this address space.
extern Thread *all_threads;

// Both take the lock. thread_new() returns NULL for want of memory.
Thread *thread_new(void);
void thread_free(Thread *thread);

// Makes `thread` that of the caller.
void thread_adopt(Thread *thread);
// Frees the caller's thread and ends it. Signals must be blocked.
_Noreturn void thread_exit(Thread *thread, int status);
// After a fork, in the child, with the lock held.
void thread_free_others(Thread *survivor);

// Makes every thread call the runtime at its next poll. Needs the lock.
void thread_alert_all(void);

static inline Thread *thread_current(void)
{
    Thread *thread;
    __asm__("mov %%gs:%c1, %0" : "=r"(thread) : "i"(THREAD_SELF));
    return thread;
}
