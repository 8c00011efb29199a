// Who ran where and when: threads and their executions, from sideband records alone.
// A schedule never changes once built, so any thread may read it.
#pragma once

#include "decode/input/recording.h"

#define NO_INDEX UINT32_MAX

// Whatever has one call stack. That is a task, except that the idle task (tid 0) has one entry per CPU, and
// that each PT stream has one with tid NO_ID for the flow that nobody owns. Samples without a tid have one
// too.
typedef struct {
    int32_t pid, tid;
    int32_t cpu;        // for those per-CPU entries, else NO_ID
    const char *comm;   // its last name, or NULL
    GArray *executions; // uint32_t indexes, by time; they never overlap
    uint64_t samples;   // of all events, as stored
    bool may_have_flow; // as far as the sideband tells: it ran on a traced CPU or owns a buffer
} Thread;

typedef enum {
    BOUND_RECORDED,
    BOUND_INFERRED, // the record is missing, and the time is that of a neighbouring one
    BOUND_UNKNOWN,  // start is NO_TIME, or end is END_OF_TIME
} Bound;

// One stay of a thread on a CPU. Users know it by its index plus one.
typedef struct {
    uint64_t start, end;
    uint32_t thread;
    uint32_t stream; // the PT stream that would hold its flow, or NO_INDEX
    int32_t pid;     // the thread's at that time
    int32_t cpu;
    Bound start_bound, end_bound;
    bool preempted;
} Execution;

// The executions that can own a stream's flow. A per-thread buffer has at least one. Where lost records hide
// who ran, there is one of the stream's thread with tid NO_ID.
typedef struct {
    GArray *executions; // uint32_t indexes, by time; they never overlap
    uint32_t unowned;   // the execution, without bounds, that gets the rest
} StreamOwners;

typedef struct {
    GArray *threads;    // Thread, by pid, tid and CPU; those with tid NO_ID come last
    GArray *executions; // Execution, by start; the streams' `unowned` ones come last
    GArray *owners;     // StreamOwners, one for each of the recording's streams
    GArray *cpus;       // int32_t, rising: each CPU that a stream, switch or sample names
    GHashTable *thread_by_id;
} Schedule;

Schedule *schedule_new(const Recording *recording);
void schedule_free(Schedule *schedule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Schedule, schedule_free)

// NO_INDEX if there is none. `cpu` matters only for the idle task.
uint32_t schedule_find_thread(const Schedule *schedule, int32_t tid, int32_t cpu);

// The index of the thread that the sample was taken in.
uint32_t schedule_sample_thread(const Schedule *schedule, const SampleRef *sample);

// "recorded", "inferred" or "unknown".
const char *schedule_bound_name(Bound bound);

static inline const Thread *schedule_thread(const Schedule *schedule, uint32_t index)
{
    return &g_array_index(schedule->threads, Thread, index);
}

static inline const Execution *schedule_execution(const Schedule *schedule, uint32_t index)
{
    return &g_array_index(schedule->executions, Execution, index);
}
