// What a recording from ptview's software engine says beyond perf's own records. docs/recording-format.md
// describes how the file keeps it.
#pragma once

#include "decode/bytes.h"
#include "decode/sorted.h"

// A stretch of time that a thread spent in the recorder, which translated its code or had it wait.
typedef struct {
    uint64_t start, end;
} RecorderPause;

// A few pauses that follow one another in the file. They stay there, as each new process has thousands.
typedef struct {
    uint64_t start;       // of the first
    uint64_t earlier;     // the sum of the thread's pauses before these
    const uint8_t *pairs; // of a start and an end
    size_t count;
} PauseGroup;
ASSERT_SORTED_BY(PauseGroup, start);

// An instruction has replaced the stack pointer, as a switch of user-level threads does.
typedef struct {
    uint64_t time;
    uint64_t from, to; // the stack pointer before and after
} StackLoad;
ASSERT_SORTED_BY(StackLoad, time);

// A stretch of a thread whose trace and switches --max-size dropped.
typedef struct {
    uint64_t start, end;
    int32_t tid;
} DroppedStretch;

// The signal that killed a thread. The recorder sees every fault that does, but not all other signals.
typedef struct {
    int32_t number;
    bool is_fault;    // an instruction of the thread caused it
    bool has_address; // of the memory that the instruction could not access
    uint64_t address;
} FatalSignal;

typedef struct {
    uint64_t clock_step;       // about how many nanoseconds lie between two readings of the clock
    bool times_calls;          // it was also read at every call and return
    bool knows_switches;       // they are the kernel's; otherwise they are estimates
    bool lacks_start;          // --last dropped the older trace
    GByteArray *vdso;          // its whole image; may be empty
    GHashTable *names;         // from a pid to a GString: the process's perf-PID.map
    GHashTable *pauses;        // from a tid to a GArray of PauseGroup; the pauses are disjoint and in order
    GHashTable *stack_loads;   // from a tid to a GArray of StackLoad, in order
    GArray *dropped;           // DroppedStretch
    GHashTable *fatal_signals; // from a tid to its FatalSignal
} SoftwareFacts;

SoftwareFacts *software_facts_new(void);
void software_facts_free(SoftwareFacts *facts);

// Adds each pair of a start and an end that follows the thread's earlier pauses. False if any does not. The
// bytes must outlive the facts.
bool software_add_pauses(SoftwareFacts *facts, int32_t tid, Bytes pairs);

// The thread's pauses. NULL if it has none, as with NULL facts.
const GArray *software_pauses(const SoftwareFacts *facts, int32_t tid);
// How much of the time from `from` to `to` lies in the pauses, which may be NULL.
uint64_t software_time_paused(const GArray *pauses, uint64_t from, uint64_t to);
// Finds the first of the pauses that ends after `time`. False if there is none.
bool software_pause_after(const GArray *pauses, uint64_t time, RecorderPause *pause);
// The sum of all threads' pauses.
uint64_t software_total_paused(const SoftwareFacts *facts);

// False, without adding it, unless it follows the thread's earlier loads.
bool software_add_stack_load(SoftwareFacts *facts, int32_t tid, StackLoad load);
// NULL if the thread has none, as with NULL facts.
const GArray *software_stack_loads(const SoftwareFacts *facts, int32_t tid);
