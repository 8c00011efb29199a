// Writes perf.data: its header, events and features, and the frame around each record.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SOURCE_PT,
    SOURCE_SAMPLES,
    SOURCE_SIDEBAND,
} Source;

// Who wrote a record, where and when.
typedef struct {
    int32_t pid, tid, cpu;
    uint64_t time; // in ticks
} Origin;

// What an AUXTRACE record says of its buffer. One of `tid` and `cpu` is -1.
typedef struct {
    uint32_t index;
    int32_t tid, cpu;
} AuxBuffer;

void perf_file_open(void);
void perf_file_close(void);

// Adds the trailer, and zeros to pad the body.
void perf_file_add_record(Source source, uint32_t type, uint16_t misc, const void *body, size_t size,
                          Origin origin);

// `tail` holds the fields that follow the period.
void perf_file_add_sample(Origin origin, uint64_t ip, const uint64_t *tail, size_t words);

void perf_file_add_trace(AuxBuffer buffer, uint64_t offset, const uint8_t *bytes, size_t size, uint64_t time);

// Promises that no later record is older than `time`, which may finish a round.
void perf_file_settle(uint64_t time);
