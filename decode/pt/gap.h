// Why a stretch of flow is not known.
#pragma once

#include "decode/notes.h"

#include <stdbool.h>

typedef enum {
    GAP_MISSING_CODE,   // the binary is missing, or nothing is mapped there
    GAP_OVERFLOW,       // the CPU dropped packets
    GAP_LOST_TRACE,     // the kernel or perf dropped part of the buffer
    GAP_BAD_PACKET,     // bytes that are no packet
    GAP_WRONG_CODE,     // the code's bytes do not fit the packets
    GAP_UNKNOWN_RETURN, // a compressed return whose call lies in an earlier gap
    GAP_OVERSIZED,      // more trace between two PSBs than ptview decodes
    GAP_PAUSED,         // tracing was off while the thread ran on
    GAP_NOT_CAPTURED,   // the thread ran on a CPU whose trace does not cover that time, as in a snapshot
    GAP_UNCOUNTED_LOOP, // code went round a cycle that makes no packets, so its iterations are not known
    GAP_CAUSE_COUNT,
} GapCause;

// Whether the gap can last for milliseconds or more, so that the stack before it says nothing about the stack
// after.
static inline bool gap_may_be_long(GapCause cause)
{
    return cause == GAP_LOST_TRACE || cause == GAP_PAUSED || cause == GAP_NOT_CAPTURED ||
           cause == GAP_OVERSIZED;
}

// Whether packets are lost, in which case whole executions may lie unseen in the gap.
static inline bool gap_hides_packets(GapCause cause)
{
    return cause == GAP_OVERFLOW || cause == GAP_LOST_TRACE || cause == GAP_OVERSIZED;
}

// A few words for people, such as "missing code".
const char *gap_cause_name(GapCause cause);

// Adds a warning for each cause that has gaps.
void gap_counts_note(const uint64_t counts[GAP_CAUSE_COUNT], Notes *notes);
