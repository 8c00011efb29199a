// Annotations: what ptview needs to know of a software recording, and perf.data has no record for. They
// travel in a record type that perf skips. docs/recording-format.md describes them.
#pragma once

#include "record/file/perf_file.h"

// Raise this only for a change that older versions of ptview would misread. They skip kinds that they do not
// know, and fields after those that they know.
#define RECORDING_FORMAT_VERSION 1

typedef struct {
    uint32_t version;
    uint32_t clock_step;    // nanoseconds between readings of the clock
    uint8_t times_calls;    // it was also read at every call and return
    uint8_t knows_switches; // they are the kernel's. Otherwise they are estimates, on made-up CPUs
    uint8_t reserved[6];
} RecordingSettings;

// A stretch of time that a thread spent in the recorder, in ticks of the TSC.
typedef struct {
    uint64_t start, end;
} PauseRecord;

// An instruction has replaced the stack pointer.
typedef struct {
    uint64_t time; // in ticks of the TSC
    uint64_t from, to;
} StackLoadRecord;

// A stretch of a thread whose trace and switches were dropped, in ticks of the TSC.
typedef struct {
    uint64_t start, end;
} HoleRecord;

// The signal that killed a thread, as siginfo_t has it.
typedef struct {
    int32_t signal, code;
    uint64_t address; // 0 unless `code` is above 0
} FatalSignalRecord;

typedef enum {
    DROPPED_BY_LAST = 1,
    DROPPED_BY_MAX_SIZE,
} DropCause;

// The first of all.
void annotate_settings(PerfFile *file, const RecordingSettings *settings);
// `pauses` holds PauseRecord, in order.
void annotate_pauses(PerfFile *file, int32_t tid, const GArray *pauses);
// `loads` holds StackLoadRecord, in order.
void annotate_stack_loads(PerfFile *file, int32_t tid, const GArray *loads);
void annotate_drop(PerfFile *file, DropCause cause);
void annotate_hole(PerfFile *file, int32_t tid, HoleRecord hole);
void annotate_fatal_signal(PerfFile *file, int32_t tid, const FatalSignalRecord *fatal);
// When the recording ended, for threads that were waiting then.
void annotate_end(PerfFile *file, uint64_t tsc);
void annotate_vdso(PerfFile *file, const void *image, size_t size);
// The text of the process's perf-PID.map.
void annotate_names(PerfFile *file, int32_t pid, const char *text, size_t size);

// These two describe the mapping that is added next.

// Its bytes. Returns where in the file they lie.
uint64_t annotate_code(PerfFile *file, const void *code, size_t size);
// Where a copy of its file is kept.
void annotate_copy(PerfFile *file, const char *path);
