// Why a range, the straight-line code between two entries of a branch stack, cannot be counted as having run.
#pragma once

#include "decode/notes.h"

typedef enum {
    RANGE_VALID,
    RANGE_NO_START,    // it ends at the oldest entry, so nothing tells where it began. Nothing is lost.
    RANGE_FILTERED,    // the event kept only some kinds of branch
    RANGE_OUTSIDE,     // it lies outside the binary in question. Nothing is lost.
    RANGE_NO_CODE,     // its binary is missing
    RANGE_STRADDLES,   // its ends lie in different binaries
    RANGE_BACKWARDS,   // it ends before it begins
    RANGE_CROSSES,     // it runs over a call, return or jump, which the hardware would have recorded
    RANGE_MISALIGNED,  // no instruction starts at one of its ends
    RANGE_INTERRUPTED, // an interrupt came before its first instruction. Nothing is lost.
    RANGE_FAULT_COUNT,
} RangeFault;

// For people; reads well after "because", as in "its binary is missing". NULL for RANGE_VALID.
const char *range_fault_text(RangeFault fault);

// Counts ranges with this fault in the notes, unless the fault loses nothing.
void range_fault_note(Notes *notes, RangeFault fault, uint64_t count);
