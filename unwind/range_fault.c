#include "unwind/range_fault.h"

#include <stdbool.h>

const char *range_fault_text(RangeFault fault)
{
    static const char *const texts[RANGE_FAULT_COUNT] = {
        [RANGE_NO_START] = "its start is older than the branch stack",
        [RANGE_FILTERED] = "only some kinds of branch were recorded",
        [RANGE_OUTSIDE] = "it lies outside the binary",
        [RANGE_NO_CODE] = "its binary is missing",
        [RANGE_STRADDLES] = "its ends lie in different binaries",
        [RANGE_BACKWARDS] = "it ends before it begins",
        [RANGE_CROSSES] = "it runs over a call, return or jump",
        [RANGE_MISALIGNED] = "no instruction starts at one of its ends",
        [RANGE_INTERRUPTED] = "an interrupt came before its first instruction",
    };
    return texts[fault];
}

void range_fault_note(Notes *notes, RangeFault fault, uint64_t count)
{
    bool is_loss = fault != RANGE_VALID && fault != RANGE_NO_START && fault != RANGE_FILTERED &&
                   fault != RANGE_OUTSIDE && fault != RANGE_INTERRUPTED;
    if (is_loss)
        notes_count(notes, count, "ranges dropped, each because %s", range_fault_text(fault));
}
