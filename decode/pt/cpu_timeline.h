// Decides whose flow a stretch of a stream is, from packets and sideband alone.
#pragma once

#include "decode/image/image.h"

#define NO_TIMESLICE UINT32_MAX

// A task's time on the stream's CPU.
typedef struct {
    uint64_t start, end;
    int32_t pid;
    bool is_idle;
    bool is_untraced; // the recording follows other tasks
} Timeslice;

bool timeslice_may_own(const Timeslice *timeslice, bool is_user);

typedef struct {
    Timeslice *timeslices; // by time
    uint32_t count;
    bool is_per_thread; // all of the stream's flow is one thread's, so none is left to nobody
    bool traces_kernel;
    Image *image;
} CpuTimeline;

// What the packets tell about a point at which flow begins.
typedef struct {
    uint64_t address;       // 0 if there is none
    uint64_t earliest;      // the last time before the point
    uint64_t latest;        // the first time after it
    bool was_running;       // tracing is not turned on here
    bool runs_until_latest; // tracing stays on until then
    bool stops_at_switches; // tracing is turned back on by then, so it was off for any other task

    uint32_t previous;    // the owner of the block's flow before the point, or NO_TIMESLICE
    uint64_t interrupted; // where that flow was interrupted, or 0
} Arrival;

typedef struct {
    uint32_t timeslice; // NO_TIMESLICE for nobody
    bool in_doubt;      // the clock is too coarse to rule out another
    uint64_t time;      // at which to look up mappings
} Owner;

Owner cpu_timeline_owner(const CpuTimeline *timeline, const Arrival *arrival);

typedef struct {
    uint64_t from, to; // both included
} TimeWindow;

// Every block with flow of the stay overlaps this.
TimeWindow cpu_timeline_window(const CpuTimeline *timeline, uint32_t index);
// Whether the windows of this stay and of all later ones begin after the time.
bool cpu_timeline_is_past(const CpuTimeline *timeline, uint32_t index, uint64_t time);
// True only if no flow of a block with these times can be nobody's.
bool cpu_timeline_owns_all(const CpuTimeline *timeline, TimeWindow block);

// The index of a stay, or their count.
uint32_t cpu_timeline_first_ending_after(const CpuTimeline *timeline, uint64_t time);

static inline bool address_is_kernel(uint64_t address)
{
    return address >> 63;
}
