#include "decode/input/perf/sideband.h"

enum {
    FILE_IDENTITY_SIZE = 24,
    PROTECTION_AND_FLAGS_SIZE = 8,
};

static bool add_change(Recording *recording, const TaskChange *change, const Bytes *body)
{
    if (!body->failed)
        g_array_append_vals(recording->changes, change, 1);
    return !body->failed;
}

static BuildId read_mapped_build_id(Bytes identity)
{
    BuildId id;
    uint8_t size = bytes_u8(&identity);
    id.size = MIN(size, sizeof id.bytes);
    bytes_skip(&identity, 3);
    bytes_copy(&identity, id.bytes, sizeof id.bytes);
    return id;
}

static bool read_map(Recording *recording, PerfRecord record, uint64_t time)
{
    unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (record.misc & PERF_RECORD_MISC_MMAP_DATA || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return true;
    Bytes *body = &record.body;
    TaskChange map = {.time = time, .kind = TASK_MAP, .is_kernel = mode == PERF_RECORD_MISC_KERNEL};
    map.pid = bytes_i32(body);
    map.tid = bytes_i32(body);
    map.start = bytes_u64(body);
    map.size = bytes_u64(body);
    map.file_offset = bytes_u64(body);
    if (record.type == PERF_RECORD_MMAP2) {
        Bytes identity = bytes_cut(body, FILE_IDENTITY_SIZE);
        if (record.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
            map.build_id = read_mapped_build_id(identity);
        bytes_skip(body, PROTECTION_AND_FLAGS_SIZE);
    }
    map.name = storage_text(recording, *body);
    if (map.is_kernel)
        map.pid = NO_ID;
    return add_change(recording, &map, body);
}

static bool read_name(Recording *recording, PerfRecord record, uint64_t time)
{
    TaskChange change = {.time = time,
                         .kind = record.misc & PERF_RECORD_MISC_COMM_EXEC ? TASK_EXEC : TASK_RENAME};
    change.pid = bytes_i32(&record.body);
    change.tid = bytes_i32(&record.body);
    change.name = storage_text(recording, record.body);
    return add_change(recording, &change, &record.body);
}

static bool read_task(Recording *recording, PerfRecord record, uint64_t time)
{
    TaskChange change = {.time = time, .kind = record.type == PERF_RECORD_FORK ? TASK_FORK : TASK_EXIT};
    change.pid = bytes_i32(&record.body);
    change.parent_pid = bytes_i32(&record.body);
    change.tid = bytes_i32(&record.body);
    change.parent_tid = bytes_i32(&record.body);
    change.synthesized = change.kind == TASK_FORK && record.misc & PERF_RECORD_MISC_FORK_EXEC;
    return add_change(recording, &change, &record.body);
}

static Switch switch_at(PerfOrigin origin, SwitchKind kind)
{
    return (Switch){origin.time, origin.cpu, origin.pid, origin.tid, NO_ID, NO_ID, kind, false};
}

bool perf_sideband_read_switch(Recording *recording, PerfRecord record, PerfOrigin origin)
{
    Switch change = switch_at(origin, record.misc & PERF_RECORD_MISC_SWITCH_OUT ? SWITCH_OUT : SWITCH_IN);
    change.preempted = record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    if (record.type == PERF_RECORD_SWITCH_CPU_WIDE) {
        change.other_pid = bytes_i32(&record.body);
        change.other_tid = bytes_i32(&record.body);
    }
    if (record.body.failed)
        return false;
    if (origin.time == NO_TIME)
        notes_count(recording->notes, 1, "switch records skipped because they have no time");
    else
        g_array_append_val(recording->switches, change);
    return true;
}

static bool read_trace_start(Recording *recording, Bytes body, PerfOrigin origin)
{
    origin.pid = bytes_i32(&body);
    origin.tid = bytes_i32(&body);
    Switch start = switch_at(origin, SWITCH_TRACE_START);
    if (!body.failed)
        g_array_append_val(recording->switches, start);
    return !body.failed;
}

static bool read_trace_stop(PerfReader *reader, PerfOrigin origin)
{
    Switch stop = switch_at(origin, SWITCH_TRACE_STOP);
    if (origin.time != NO_TIME)
        g_array_append_val(reader->stops, stop);
    return true;
}

bool perf_sideband_read(PerfReader *reader, PerfRecord record)
{
    Recording *recording = reader->recording;
    PerfOrigin origin = perf_attrs_cut_trailer(&reader->attrs, &record.body);
    if (record.body.failed)
        return false;
    storage_saw_time(recording, origin.time);
    switch (record.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return read_map(recording, record, origin.time);
    case PERF_RECORD_COMM:
        return read_name(recording, record, origin.time);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return read_task(recording, record, origin.time);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return perf_sideband_read_switch(recording, record, origin);
    case PERF_RECORD_ITRACE_START:
        return read_trace_start(recording, record.body, origin);
    case PERF_RECORD_AUX:
        return read_trace_stop(reader, origin);
    default:
        return true;
    }
}
