// Who ran where and when: threads and their executions, from sideband records alone.
// A schedule never changes once schedule_build.h has built it, so any thread may read it.
#pragma once

#include "decode/input/recording.h"
#include "decode/sorted.h"
#include "model/session/index_map.h"

typedef struct {
    uint64_t time; // from which the thread had the name
    const char *name;
    bool is_exec;
} ThreadName;
ASSERT_SORTED_BY(ThreadName, time);

// A thread is whatever has one call stack. Usually that is a task. In addition:
// - the idle task (tid 0) has one Thread per CPU;
// - each PT stream has a Thread with tid NO_ID, for flow that no known task owns;
// - samples without a tid share a Thread with tid NO_ID.
typedef struct {
    int32_t pid, tid;
    int32_t cpu;        // for the per-CPU threads above, else NO_ID
    const char *comm;   // its last name, or NULL
    GArray *names;      // ThreadName, by time; NULL if it has none
    GArray *executions; // uint32_t indexes, by time; they never overlap
    uint64_t samples;   // of all events, as stored
    bool may_have_flow; // as far as the sideband tells: it ran on a traced CPU or owns a buffer

    uint64_t birth_time; // of its fork or, failing that, its exec; NO_TIME if the recording has neither
    int32_t forked_by;   // the tid that forked it, if it began a process; else NO_ID
    bool has_exited;
} Thread;

typedef enum {
    BOUND_RECORDED,
    BOUND_INFERRED, // the switch record is missing, and the time is that of a neighbouring record
    BOUND_UNKNOWN,  // start is NO_TIME, or end is END_OF_TIME
} Bound;

// One uninterrupted time of a thread on a CPU. Its id, as users see it, is its index plus one.
typedef struct {
    uint64_t start, end;
    uint32_t thread;
    uint32_t stream; // the PT stream that would contain its flow, or NO_INDEX
    int32_t pid;     // the thread's at that time
    int32_t cpu;
    Bound start_bound, end_bound;
    bool preempted;
    bool precedes_hole; // the thread's switches were dropped after it, so the time until the next is no wait
} Execution;
ASSERT_SORTED_BY(Execution, start);

// The executions that can own a stream's flow. A per-thread buffer has at least one. A stretch in which lost
// records hide who ran is an execution of the stream's thread with tid NO_ID.
typedef struct {
    GArray *executions; // uint32_t indexes, by time; they never overlap
    uint32_t unowned;   // the execution, without bounds, that gets all other flow
} StreamOwners;

typedef struct {
    GArray *threads;        // Thread, by pid, tid and CPU; those with tid NO_ID come last
    GArray *executions;     // Execution, by start; the streams' `unowned` ones come last
    GArray *owners;         // StreamOwners, one for each of the recording's streams
    GArray *cpus;           // int32_t, rising: each CPU that a stream, switch or sample names
    IndexMap *thread_by_id; // from schedule_thread_key() to an index into `threads`
    bool has_switches; // there are switch records. Without them, an execution may include time off the CPU.
} Schedule;

// A schedule with no threads or executions, for schedule_build.c to fill.
Schedule *schedule_new_empty(void);
void schedule_free(Schedule *schedule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Schedule, schedule_free)

// Only for building. Appends a thread that schedule_find_thread() does not find, and returns its index.
uint32_t schedule_append_thread(Schedule *schedule, int32_t tid, int32_t cpu);
// Only for building. The index of a task's thread, which is added if it is new.
uint32_t schedule_add_thread(Schedule *schedule, int32_t pid, int32_t tid, int32_t cpu);

// What tells threads apart: the tid, or for the idle task the CPU.
int64_t schedule_thread_key(int32_t tid, int32_t cpu);

// NO_INDEX if there is none. `cpu` matters only for the idle task.
uint32_t schedule_find_thread(const Schedule *schedule, int32_t tid, int32_t cpu);

// The thread that forked this thread's process, or NO_INDEX.
uint32_t schedule_forking_thread(const Schedule *schedule, uint32_t thread);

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
