// Writes small perf.data files, record by record.
#pragma once

#include "decode/input/recording.h"

#include <linux/perf_event.h>

typedef struct {
    const uint64_t *at;
    size_t count;
} Words;

#define WORDS(...) ((Words){(const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}) / 8})
#define NO_WORDS ((Words){0})
// Two 32-bit fields of a little-endian file.
#define PAIR(first, second) ((uint64_t)(uint32_t)(first) | (uint64_t)(uint32_t)(second) << 32)

#define USUAL_FIELDS                                                                                         \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)
#define EVENT_ID(index) (100 + (uint64_t)(index))

typedef struct {
    bool big_endian;
    uint32_t attr_size;

    // What the next records' trailers say.
    uint32_t event;
    uint64_t time;
    int32_t cpu, pid, tid;

    GArray *attrs;
    GByteArray *data;
    GByteArray *features[32];
} PerfBuilder;

PerfBuilder *perf_builder_new(void);
void perf_builder_free(PerfBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfBuilder, perf_builder_free)

// Its id is EVENT_ID(the number of events before it), and its records have trailers.
void perf_builder_event(PerfBuilder *builder, struct perf_event_attr attr);
// An Intel PT event with the usual fields, and its settings. A TSC tick is a nanosecond after PT_TIME_ZERO.
void perf_builder_pt_event(PerfBuilder *builder, uint64_t config, bool is_snapshot);
#define PT_TIME_ZERO 5

void perf_builder_at(PerfBuilder *builder, uint64_t time, int32_t cpu, int32_t pid, int32_t tid);

// The words, then the text if there is one, then the trailer if the type has one.
void perf_builder_record(PerfBuilder *builder, uint32_t type, uint16_t misc, Words words, const char *text);
// A sample with the usual fields and then `more`.
void perf_builder_sample(PerfBuilder *builder, uint64_t ip, Words more);
void perf_builder_trace(PerfBuilder *builder, int32_t cpu, int32_t tid, uint64_t offset, const void *bytes,
                        size_t size);

// Replaces the records so far by compressed ones, each of which holds `step` bytes of them.
void perf_builder_compress(PerfBuilder *builder, size_t step, bool is_padded);

// Both append to a feature's section.
void perf_builder_feature(PerfBuilder *builder, unsigned feature, Words words, const char *text);
void perf_builder_string_feature(PerfBuilder *builder, unsigned feature, const char *text);

GBytes *perf_builder_file(const PerfBuilder *builder);
GBytes *perf_builder_pipe(const PerfBuilder *builder);

// Asserts that the file opens.
Recording *perf_builder_open(const PerfBuilder *builder);
