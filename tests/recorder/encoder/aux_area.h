// A trace buffer, and perf's copying of it into the file.
#pragma once

#include "tests/recorder/encoder/perf_file.h"

#include <stdio.h>

typedef struct {
    AuxBuffer buffer;
    GString *bytes;    // the newest
    uint64_t start;    // the offset of those bytes
    uint64_t copied;   // up to where perf has seen the trace
    uint64_t reported; // up to where AUX records have covered the trace
    FILE *bare;        // for the packets alone, or NULL
} AuxArea;

AuxArea aux_area_new(int32_t tid, int32_t cpu);

// Copies the bytes if enough have gathered. They must end with a whole packet.
void aux_area_poll(AuxArea *area, uint64_t time);

// Writes an AUX record for the trace since the last one.
void aux_area_report(AuxArea *area, Origin origin);

// Likewise, and says that the trace after it was lost.
void aux_area_truncate(AuxArea *area, Origin origin);

void aux_area_close(AuxArea *area, uint64_t time);

static inline uint64_t aux_area_head(const AuxArea *area)
{
    return area->start + area->bytes->len;
}
