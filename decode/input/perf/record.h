// The header that every perf record begins with.
#pragma once

#include "decode/bytes.h"

#include <linux/perf_event.h>

typedef struct {
    uint32_t type;
    uint16_t misc;
    bool is_impossible; // it claims to be shorter than its header, so no later record can be found
    Bytes body;
} PerfRecord;

// `records` fails if it ends within the record.
static inline PerfRecord perf_record_next(Bytes *records)
{
    PerfRecord record;
    record.type = bytes_u32(records);
    record.misc = bytes_u16(records);
    size_t size = bytes_u16(records), header_size = sizeof(struct perf_event_header);
    record.is_impossible = size < header_size && !records->failed;

    // Field by field: copying a cursor that has just been written stalls the CPU.
    const uint8_t *start = records->at;
    bytes_skip(records, record.is_impossible ? bytes_left(records) : size - header_size);
    record.body.at = records->failed ? records->at : start;
    record.body.end = records->at;
    record.body.failed = records->failed;
    record.body.big_endian = records->big_endian;
    return record;
}
