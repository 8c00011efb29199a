// The records that the kernel would write beside a trace: tasks, mappings and switches.
#pragma once

#include "record/file/perf_file.h"

enum {
    SWITCH_RECORD_SIZE = 40
};

// Whom a record is about, and when.
typedef struct {
    int32_t pid, tid;
    uint64_t tsc;
} RecordOrigin;

typedef struct {
    uint8_t size; // 0 when there is none
    uint8_t bytes[20];
} ElfId;

typedef struct {
    uint64_t start, size, offset;
    const char *path;
    ElfId build_id;
} CodeMapping;

typedef enum {
    TURN_BEGINS,
    TURN_BLOCKS,
    TURN_IS_PREEMPTED,
} Turn;

void sideband_fork(PerfFile *file, RecordOrigin child, int32_t parent_pid, int32_t parent_tid);
void sideband_exit(PerfFile *file, RecordOrigin origin);
void sideband_comm(PerfFile *file, RecordOrigin origin, const char *comm, bool is_exec);
void sideband_map(PerfFile *file, RecordOrigin origin, const CodeMapping *mapping);
void sideband_switch(PerfFile *file, RecordOrigin origin, uint32_t cpu, Turn turn);
