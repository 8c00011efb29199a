// What a timeline is made of, and how detail that is too short to see is folded away.
#pragma once

#include "decode/pt/gap.h"
#include "model/calls/call.h"

typedef enum {
    ITEM_CALL, // also a system call
    ITEM_OFF_CPU,
    ITEM_GAP,
} TimelineKind;

// A call, a time off the CPU or a gap, within the call one level up. A folded item may stand for several of
// these in a row.
typedef struct {
    uint64_t start, end;
    // The item's longest member, to which `kind` and `cause` belong too. Of other members than calls, only
    // the times and the thread are set.
    Call call;
    uint64_t calls;     // how many of the members are calls
    uint64_t off_cpu;   // nanoseconds, of all members
    uint32_t depth;     // 0 for an outermost call
    uint8_t kind;       // TimelineKind
    uint8_t cause;      // ITEM_GAP: GapCause
    bool is_folded : 1; // its members are shorter than the resolution, and what they contain is left out
    bool is_mixed : 1;  // its members are not all of one kind and function
    bool has_gap : 1;   // it is a gap, or a gap was folded into it
} TimelineItem;

static inline uint64_t timeline_item_duration(const TimelineItem *item)
{
    return item->end - item->start;
}

// Appends an item to one thread's `items` (TimelineItem), which are in the order of their ends, inner ones
// first. An item shorter than `resolution` replaces all that it contains, and may join the folded item before
// it. With a resolution of 10:
//
//     main  [0                            100]          main  [0                            100]
//             parse [2 30]  a [31 35] b [36 39]    =>           parse [2 30]  2 calls [31 39]
//               next [3 5]    c [32 33]                           next [3 5]
//
// So the number of items follows the time divided by the resolution, not the number of calls.
void timeline_fold(GArray *items, TimelineItem item, uint64_t resolution);
// Folds such items again, in place, with a coarser resolution.
void timeline_fold_further(GArray *items, uint64_t resolution);

// Adds a later folded item to an earlier one of the same depth.
void timeline_item_join(TimelineItem *item, const TimelineItem *later);
// Whether all members of both are of one kind and function.
bool timeline_items_are_alike(const TimelineItem *a, const TimelineItem *b);
