// Decides which task owns each stretch of a stream's flow, from packet times and switch records alone.
#pragma once

#include "decode/image/image.h"

#define NO_TIMESLICE UINT32_MAX

// A task's time on the stream's CPU.
typedef struct {
    uint64_t start, end;
    int32_t pid;
    uint32_t stay; // the same for a thread's timeslices as long as it runs on no other CPU in between
    bool is_idle;
    bool is_untraced; // the recording follows other tasks
} Timeslice;

// Whether flow can belong to the timeslice's task. The idle task runs no user code.
bool timeslice_may_own(const Timeslice *timeslice, bool is_user);

typedef struct {
    Timeslice *timeslices; // by time
    uint32_t count;
    bool is_per_thread; // the stream is one thread's buffer, so all of its flow has an owner
    bool traces_kernel;
    Image *image;
} CpuTimeline;

// What the packets tell about a point at which flow begins.
typedef struct {
    uint64_t address;       // 0 if there is none
    uint64_t earliest;      // the last packet time before the point
    uint64_t latest;        // the first packet time after the point
    bool was_running;       // tracing was already on: the point is not a TIP.PGE
    bool runs_until_latest; // tracing stays on until `latest`
    bool stops_at_switches; // the kernel restarts tracing at `latest`, so other tasks ran untraced

    uint32_t previous;    // the owner of the PSB block's flow before the point, or NO_TIMESLICE
    uint64_t interrupted; // the address at which the previous flow was interrupted, or 0
} Arrival;

typedef struct {
    uint32_t timeslice; // NO_TIMESLICE for nobody
    bool in_doubt;      // the clock is too coarse to rule out another task
    uint64_t time;      // at which to look up mappings
} Owner;

Owner cpu_timeline_owner(const CpuTimeline *timeline, const Arrival *arrival);

typedef struct {
    uint64_t from, to; // both included
} TimeWindow;

// Every PSB block that contains flow of the timeslice overlaps this window.
TimeWindow cpu_timeline_window(const CpuTimeline *timeline, uint32_t index);
// Whether the windows of this timeslice and of all later timeslices begin after `time`.
bool cpu_timeline_is_past(const CpuTimeline *timeline, uint32_t index, uint64_t time);
// True only if all flow of a PSB block with these times is sure to have an owner.
bool cpu_timeline_owns_all(const CpuTimeline *timeline, TimeWindow block);

// The index of the first timeslice that ends after `time`, or the number of timeslices.
uint32_t cpu_timeline_first_ending_after(const CpuTimeline *timeline, uint64_t time);

static inline bool address_is_kernel(uint64_t address)
{
    return address >> 63;
}
