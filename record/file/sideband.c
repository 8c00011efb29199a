#include "record/file/sideband.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

// What sample_id_all appends to each record, for the sample type in perf_file.c.
typedef struct {
    int32_t pid, tid;
    uint64_t time, cpu, id;
} Trailer;

static Trailer trailer_of(const PerfFile *file, RecordOrigin origin)
{
    return (Trailer){
        .pid = origin.pid,
        .tid = origin.tid,
        .time = tsc_time(file->scale, origin.tsc),
        .id = SIDEBAND_EVENT_ID,
    };
}

static struct iovec text_part(const char *text)
{
    return (struct iovec){(char *)text, strlen(text) + 1};
}

static void add_task(PerfFile *file, uint32_t type, RecordOrigin origin, int32_t parent_pid,
                     int32_t parent_tid)
{
    Trailer trailer = trailer_of(file, origin);
    int32_t ids[] = {origin.pid, parent_pid, origin.tid, parent_tid};
    struct iovec parts[] = {PART(ids), PART(trailer.time), PART(trailer)};
    perf_file_add(file, type, 0, parts, G_N_ELEMENTS(parts));
}

void sideband_fork(PerfFile *file, RecordOrigin child, int32_t parent_pid, int32_t parent_tid)
{
    add_task(file, PERF_RECORD_FORK, child, parent_pid, parent_tid);
}

void sideband_exit(PerfFile *file, RecordOrigin origin)
{
    add_task(file, PERF_RECORD_EXIT, origin, origin.pid, origin.tid);
}

void sideband_comm(PerfFile *file, RecordOrigin origin, const char *comm, bool is_exec)
{
    Trailer trailer = trailer_of(file, origin);
    int32_t ids[] = {origin.pid, origin.tid};
    struct iovec parts[] = {PART(ids), text_part(comm), PART(trailer)};
    perf_file_add(file, PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0, parts,
                  G_N_ELEMENTS(parts));
}

// The build id goes into the record itself, so that a file which is cut short has it too.
void sideband_map(PerfFile *file, RecordOrigin origin, const CodeMapping *mapping)
{
    struct {
        int32_t pid, tid;
        uint64_t start, size, offset;
        uint32_t build_id_size;
        uint8_t build_id[20];
        uint32_t protection, flags;
    } body = {
        .pid = origin.pid,
        .tid = origin.tid,
        .start = mapping->start,
        .size = mapping->size,
        .offset = mapping->offset,
        .build_id_size = mapping->build_id.size,
        .protection = PROT_READ | PROT_EXEC,
        .flags = MAP_PRIVATE,
    };
    memcpy(body.build_id, mapping->build_id.bytes, mapping->build_id.size);

    Trailer trailer = trailer_of(file, origin);
    uint16_t misc = PERF_RECORD_MISC_USER | (mapping->build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
    struct iovec parts[] = {PART(body), text_part(mapping->path), PART(trailer)};
    perf_file_add(file, PERF_RECORD_MMAP2, misc, parts, G_N_ELEMENTS(parts));
}

void sideband_switch(PerfFile *file, RecordOrigin origin, uint32_t cpu, Turn turn)
{
    static const uint16_t misc[] = {
        [TURN_BLOCKS] = PERF_RECORD_MISC_SWITCH_OUT,
        [TURN_IS_PREEMPTED] = PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
    };
    Trailer trailer = trailer_of(file, origin);
    trailer.cpu = cpu;
    perf_file_add(file, PERF_RECORD_SWITCH, misc[turn], &PART(trailer), 1);
}
