#include "decode/input/perf/sideband.h"

#include "decode/appender.h"
#include "decode/input/limits.h"
#include "decode/input/perf/sample.h"

enum {
    RECORD_CALLCHAIN_DEFERRED = 22,
    MISC_FILTERED_OUT = 1 << 15, // of LOST_SAMPLES: a BPF filter dropped them on purpose
    FILE_IDENTITY_SIZE = 24,     // device and inode, or a build id
    PROTECTION_AND_FLAGS_SIZE = 8,
    PREFETCH_DISTANCE = 1024,
};

static bool add_change(Recording *recording, const TaskChange *change, const Bytes *body)
{
    if (body->failed)
        return false;
    g_array_append_vals(recording->changes, change, 1);
    return true;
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
    return (Switch){
        .time = origin.time,
        .cpu = origin.cpu,
        .pid = origin.pid,
        .tid = origin.tid,
        .other_pid = NO_ID,
        .other_tid = NO_ID,
        .kind = kind,
    };
}

// `record` is without its trailer, and its body fails if it is too short.
static inline Switch read_switch(PerfRecord *record, PerfOrigin origin)
{
    Switch change = switch_at(origin, record->misc & PERF_RECORD_MISC_SWITCH_OUT ? SWITCH_OUT : SWITCH_IN);
    change.preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        change.other_pid = bytes_i32(&record->body);
        change.other_tid = bytes_i32(&record->body);
    }
    return change;
}

bool perf_sideband_read_switch(Recording *recording, PerfRecord record, PerfOrigin origin)
{
    Switch change = read_switch(&record, origin);
    if (record.body.failed)
        return false;

    if (origin.time == NO_TIME)
        notes_count(recording->notes, 1, "switch records skipped because they have no time");
    else
        g_array_append_val(recording->switches, change);
    return true;
}

// An AUX record that tells of no loss only stands in for a switch record.
static bool is_plain_stop(Bytes body)
{
    bytes_skip(&body, 2 * sizeof(uint64_t)); // the offset and the size
    uint64_t flags = bytes_u64(&body);
    return !body.failed && !(flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL));
}

// Flattening keeps the cursors in registers.
__attribute__((flatten)) void perf_sideband_read_switch_run(PerfReader *reader, Bytes *records)
{
    Recording *recording = reader->recording;
    Appender switches = appender_start(recording->switches);
    PerfTrailer trailer = {0};
    bool has_switch = false;
    for (Bytes rest = *records; reader->record_count < MOST_RECORDS; reader->record_count++) {
        __builtin_prefetch(rest.at + PREFETCH_DISTANCE);
        PerfRecord record = perf_record_next(&rest);
        bool is_stop = has_switch && record.type == PERF_RECORD_AUX;
        if (record.is_impossible || !(is_stop || perf_record_is_switch(record)))
            break;

        if (!has_switch || reader->attrs.trailers_differ)
            trailer = perf_attrs_trailer(&reader->attrs, record.body);
        PerfOrigin origin = perf_trailer_cut(&trailer, &record.body);
        Switch change = read_switch(&record, origin);
        if (record.body.failed || origin.time == NO_TIME || (is_stop && !is_plain_stop(record.body)))
            break;

        storage_saw_time(recording, origin.time);
        if (!is_stop)
            APPEND(&switches, Switch, change);
        has_switch = true;
        records->at = rest.at;
    }
    appender_finish(&switches);
}

static bool read_trace_start(Recording *recording, Bytes body, PerfOrigin origin)
{
    origin.pid = bytes_i32(&body);
    origin.tid = bytes_i32(&body);
    if (body.failed)
        return false;

    Switch start = switch_at(origin, SWITCH_TRACE_START);
    g_array_append_val(recording->switches, start);
    return true;
}

// An AUX record: the kernel has handed a stretch of trace to perf.
static bool read_trace_stop(PerfReader *reader, Bytes body, PerfOrigin origin)
{
    uint64_t offset = bytes_u64(&body), size = bytes_u64(&body), flags = bytes_u64(&body);
    if (body.failed)
        return false;

    Switch stop = switch_at(origin, SWITCH_TRACE_STOP);
    if (origin.time != NO_TIME)
        g_array_append_val(reader->stops, stop);

    Notes *notes = reader->recording->notes;
    if (flags & PERF_AUX_FLAG_TRUNCATED) {
        TraceChunk loss = {.offset = offset + size, .cpu = origin.cpu, .tid = origin.tid};
        g_array_append_val(reader->losses, loss);
        notes_count(
            notes, 1,
            "times that trace was lost because its buffer was full (a larger perf record -m,SIZE helps)");
    }
    if (flags & PERF_AUX_FLAG_PARTIAL)
        notes_count(notes, 1, "parts of the trace with holes in them, as when a virtual machine ran");
    return true;
}

static bool read_lost_records(Recording *recording, Bytes body)
{
    bytes_u64(&body); // the event's id
    storage_note_lost_records(recording, bytes_u64(&body));
    return !body.failed;
}

static bool read_lost_samples(Recording *recording, PerfRecord record)
{
    if (!(record.misc & MISC_FILTERED_OUT))
        notes_count(recording->notes, bytes_u64(&record.body), "samples lost while recording");
    return !record.body.failed;
}

static bool read_deferred_chain(PerfReader *reader, Bytes body)
{
    DeferredChain chain = {.cookie = bytes_u64(&body)};
    chain.callchain = bytes_cut_array(&body, bytes_u64(&body), sizeof(uint64_t));
    g_hash_table_add(reader->deferred_chains, g_memdup2(&chain, sizeof chain));
    return !body.failed;
}

static bool is_in_kernel(uint64_t address, uint64_t size)
{
    return address >> 63 && address + size >= address;
}

static bool read_kernel_symbol(Recording *recording, Bytes body, uint64_t time)
{
    KernelSymbol symbol = {.time = time, .address = bytes_u64(&body)};
    symbol.size = bytes_u32(&body);
    bytes_u16(&body); // BPF, or another kind
    bool is_removed = bytes_u16(&body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    symbol.name = storage_text(recording, body);
    if (body.failed || is_removed || !is_in_kernel(symbol.address, symbol.size))
        return !body.failed;

    if (!recording->kernel_symbols)
        recording->kernel_symbols = g_array_new(false, false, sizeof(KernelSymbol));
    g_array_append_val(recording->kernel_symbols, symbol);
    return true;
}

static bool read_patch(Recording *recording, Bytes body, uint64_t time)
{
    CodePatch patch = {.time = time, .address = bytes_u64(&body)};
    patch.old_size = bytes_u16(&body);
    patch.new_size = bytes_u16(&body);
    patch.bytes = bytes_take(&body, (size_t)patch.old_size + patch.new_size);
    if (body.failed || !is_in_kernel(patch.address, MAX(patch.old_size, patch.new_size)))
        return false;

    if (!recording->patches)
        recording->patches = g_array_new(false, false, sizeof(CodePatch));
    g_array_append_val(recording->patches, patch);
    return true;
}

bool perf_sideband_read(PerfReader *reader, PerfRecord record)
{
    Recording *recording = reader->recording;
    PerfTrailer trailer = perf_attrs_trailer(&reader->attrs, record.body);
    PerfOrigin origin = perf_trailer_cut(&trailer, &record.body);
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
        return read_trace_stop(reader, record.body, origin);
    case PERF_RECORD_LOST:
        return read_lost_records(recording, record.body);
    case PERF_RECORD_LOST_SAMPLES:
        return read_lost_samples(recording, record);
    case RECORD_CALLCHAIN_DEFERRED:
        return read_deferred_chain(reader, record.body);
    case PERF_RECORD_KSYMBOL:
        return read_kernel_symbol(recording, record.body, origin.time);
    case PERF_RECORD_TEXT_POKE:
        return read_patch(recording, record.body, origin.time);
    default:
        return true;
    }
}
