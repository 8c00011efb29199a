// Writes the files of log.h. They are mapped or written at once, so a crash of the program loses nothing.
#pragma once

#include "tests/recorder/log.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#define FUTEX_BUCKETS 1021
#define MOST_TURNS 256

// A new task's place in the queue of turns.h.
typedef struct {
    _Atomic int32_t tid;
    _Atomic bool is_released; // the fields below are set
    bool is_private;
    int32_t releaser; // a pid
    uint64_t futex;
} Turn;

// Shared by all threads and processes of a run.
typedef struct {
    _Atomic uint32_t instructions, mappings;
    _Atomic uint64_t wakeups;
    _Atomic uint64_t last_exit, last_futex_wake[FUTEX_BUCKETS];
    _Atomic uint32_t turns_held, turns_released;
    Turn turns[MOST_TURNS]; // a ring
} RunCounters;

extern RunCounters *run_counters;

void writer_open(const char *folder);

// Each returns the id of the first.
uint32_t writer_add_instructions(const LogInstruction *instructions, size_t count);
uint32_t writer_add_mapping(const LogMapping *mapping);

// The rest concerns the calling thread.
void writer_leave_parent(void); // after a fork
void writer_begin_instruction(uint32_t id);
void writer_note_slot(uint64_t address); // the first in a block counts
void writer_end_block(bool finished);
void writer_add_event(LogEventKind kind, uint64_t value, const char *name);
