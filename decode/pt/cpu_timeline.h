// Decides whose flow a stretch of a stream is, from packets and sideband alone.
#pragma once

#include "decode/image/image.h"

#define NO_STAY UINT32_MAX

// A task's time on the stream's CPU.
typedef struct {
    uint64_t start, end;
    int32_t pid;
    bool is_idle;
    bool is_untraced; // the recording follows other tasks
} Stay;

bool stay_may_own(const Stay *stay, bool is_user);

typedef struct {
    Stay *stays; // by time
    uint32_t count;
    bool is_per_thread; // all of the stream's flow is one thread's, so none is left to nobody
    bool traces_kernel;
    Image *image;
} Roster;

// What the packets tell about a point at which flow begins.
typedef struct {
    uint64_t address;       // 0 if there is none
    uint64_t earliest;      // the last time before the point
    uint64_t latest;        // the first time after it
    bool was_running;       // tracing is not turned on here
    bool runs_until_latest; // tracing stays on until then
    bool stops_at_switches; // tracing is turned back on by then, so it was off for any other task

    uint32_t previous;    // the owner of the block's flow before the point, or NO_STAY
    uint64_t interrupted; // where that flow was interrupted, or 0
} Arrival;

typedef struct {
    uint32_t stay; // NO_STAY for nobody
    bool in_doubt; // the clock is too coarse to rule out another
    uint64_t time; // at which to look up mappings
} Owner;

Owner roster_owner(const Roster *roster, const Arrival *arrival);

typedef struct {
    uint64_t from, to; // both included
} TimeWindow;

// Every block with flow of the stay overlaps this.
TimeWindow roster_window(const Roster *roster, uint32_t index);
// Whether the windows of this stay and of all later ones begin after the time.
bool roster_is_past(const Roster *roster, uint32_t index, uint64_t time);
// True only if no flow of a block with these times can be nobody's.
bool roster_owns_all(const Roster *roster, TimeWindow block);

// The index of a stay, or their count.
uint32_t roster_first_ending_after(const Roster *roster, uint64_t time);

static inline bool address_is_kernel(uint64_t address)
{
    return address >> 63;
}
