// The branch log: what a traced thread writes into its chunks, and the packer turns into PT.
//
// A log is a run of unaligned, little-endian records, each led by a tag byte. A zero byte ends it. The writer
// stores a record's tag last, when the zero after the record is in place, so a log can be read whenever and
// however its thread stops. What lies beyond is stale: clearing chunks would cost a tenth of the run.
//
// Each chunk stands alone: it starts with the trace off, so its first branch comes after a LOG_START.
#pragma once

#include <stdint.h>

// In a branch tag, each set bit of the low seven is one conditional branch, the oldest highest. Bits 6 to 1
// are branches that were not taken, filled from bit 1 up. So for a run of tags, with the oldest in the top
// byte, pext(0x0101..., run & 0x7f7f...) is the TNT bits and the population count is their number.
enum {
    LOG_END = 0x00,
    LOG_TAKEN = 0x01,    // after the branches that were not taken, one that was
    LOG_INDIRECT = 0x80, // after them, a return or an indirect jump or call. Six bytes of target follow
    // Tags with both bits are no branches:
    LOG_TIME = 0x81,  // seven bytes of TSC follow, and six of the address of the instruction that runs next
    LOG_EVENT = 0x83, // the first byte of a LogEvent
    LOG_STACK_LOAD = 0x85, // the first byte of a LogStackLoad
};

enum {
    LOG_MAX_NOT_TAKEN = 6,
    LOG_INDIRECT_SIZE = 7,
    LOG_TIME_SIZE = 14,
};

static inline uint8_t log_not_taken(unsigned count)
{
    return (uint8_t)(((1u << count) - 1) << 1);
}

// With CLOCK_AT_CALLS, a LOG_TIME comes at the target of each call, and before each return. All branches
// before a LOG_TIME or an event are in the log by then.

typedef enum {
    // The trace goes on at the address `value`.
    LOG_START,
    // The trace goes off: a `syscall` instruction has run, the first since the last branch. `value` is the
    // call's number.
    LOG_SYSCALL,
    // The trace goes off before the instruction at `value`, which has not run, for a signal or a fault.
    LOG_INTERRUPT,
    // The same, but for work of the recorder's own: translating, or changing chunks, which may wait for the
    // packer. The time until the next LOG_START is not the program's. It may also come while the trace is
    // off, and it is the last event of a thread that runs on after the recording has ended.
    LOG_PAUSE,
    // Only with `wants_off_cpu`. Of the time between the two latest readings of the TSC (a LOG_TIME's or any
    // other event's), the thread spent `value` nanoseconds off the CPU. `tsc` repeats the later reading.
    LOG_OFF_CPU,
    // The `xbegin` at `value` starts a transaction. The trace stays on.
    LOG_TRANSACTION,
    // The transaction aborts before the instruction at `value`. A LOG_INDIRECT to its handler comes next.
    LOG_ABORT,
} LogEventKind;

typedef struct __attribute__((packed)) {
    uint8_t tag;  // LOG_EVENT
    uint8_t kind; // LogEventKind
    uint64_t tsc;
    uint64_t value;
} LogEvent;

// An instruction has replaced the stack pointer. Its time is that of the LOG_TIME or event that comes next.
typedef struct __attribute__((packed)) {
    uint8_t tag; // LOG_STACK_LOAD
    uint64_t from, to;
} LogStackLoad;
