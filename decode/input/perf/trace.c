#include "decode/input/perf/trace.h"

enum {
    TRACE_INTEL_PT = 1,
};

// The words of the AUXTRACE_INFO record. Older files have fewer. The masks select bits of the event's config.
enum {
    SETTING_PMU,
    SETTING_TIME_SHIFT,
    SETTING_TIME_MULTIPLIER,
    SETTING_TIME_ZERO,
    SETTING_TIME_IS_VALID,
    SETTING_TSC_MASK,
    SETTING_ALL_RETURNS_MASK,
    SETTING_SNAPSHOT = 8,
    SETTING_PER_CPU,
    SETTING_MTC_MASK,
    SETTING_MTC_PERIOD_MASK,
    SETTING_CTC_NUMERATOR,
    SETTING_CTC_DENOMINATOR,
    SETTING_CYC_MASK,
    SETTING_NOMINAL_RATIO,
    SETTING_FILTER_LENGTH,
    SETTING_COUNT,
};

// Bits of the PT event's config. The branch bit counts only with the pass-through bit.
#define CONFIG_PASS_THROUGH (UINT64_C(1) << 0)
#define CONFIG_BRANCH (UINT64_C(1) << 13)
#define CONFIG_NO_TNT (UINT64_C(1) << 55)

bool perf_trace_read_settings(PerfReader *reader, Bytes body)
{
    reader->trace_type = bytes_u32(&body);
    bytes_u32(&body);
    reader->trace_settings = body;
    return !body.failed;
}

bool perf_trace_read_chunk(PerfReader *reader, Bytes body, Bytes *rest)
{
    TraceChunk chunk;
    uint64_t size = bytes_u64(&body);
    chunk.offset = bytes_u64(&body);
    chunk.reference_tsc = bytes_u64(&body);
    bytes_u32(&body); // the buffer's number, which says no more than its CPU or thread
    chunk.tid = bytes_i32(&body);
    chunk.cpu = bytes_i32(&body);
    chunk.data = bytes_slice(*rest, 0, MIN(size, bytes_left(rest)));
    bytes_skip(rest, size);

    if (body.failed || bytes_left(&chunk.data) == 0)
        return !body.failed;
    // A per-CPU buffer names the first task that was to be traced, if there was one.
    reader->recording->pt.follows_tasks |= chunk.tid != NO_ID;
    if (chunk.cpu != NO_ID)
        chunk.tid = NO_ID;
    g_array_append_val(reader->chunks, chunk);
    return true;
}

// Marks the events of the PT PMU, and gives the first or NULL.
static const PerfAttr *mark_pt_events(PerfReader *reader, uint64_t pmu)
{
    const PerfAttr *first = NULL;
    for (uint32_t i = 0; i < reader->attrs.list->len; i++) {
        const PerfAttr *attr = perf_attrs_at(&reader->attrs, i);
        if (attr->type != pmu)
            continue;
        Event *event = &g_array_index(reader->recording->events, Event, i);
        event->is_pt = true;
        event->name = attr->name ? attr->name : "intel_pt";
        if (!first)
            first = attr;
    }
    return first;
}

static void read_clock(PtConfig *pt, const uint64_t *settings)
{
    uint64_t shift = settings[SETTING_TIME_SHIFT], multiplier = settings[SETTING_TIME_MULTIPLIER];
    if (settings[SETTING_TIME_IS_VALID] && shift < 64 && multiplier > 0 && multiplier <= UINT32_MAX)
        pt->clock = (TscClock){
            .zero = settings[SETTING_TIME_ZERO], .multiplier = (uint32_t)multiplier, .shift = (uint8_t)shift};

    pt->ctc_numerator = (uint32_t)settings[SETTING_CTC_NUMERATOR];
    pt->ctc_denominator = (uint32_t)settings[SETTING_CTC_DENOMINATOR];
    pt->nominal_ratio = (uint8_t)settings[SETTING_NOMINAL_RATIO];
    if (pt->nominal_ratio == 0 && pt->clock.multiplier != 0) {
        // The ratio is the TSC's rate over the 100 MHz of the bus: its ticks in 10 ns.
        uint64_t ticks = tsc_from_ns(&pt->clock, pt->clock.zero + 1000);
        pt->nominal_ratio = (uint8_t)((ticks + 50) / 100);
    }
}

static void read_config(PtConfig *pt, const PerfAttr *attr, const uint64_t *settings)
{
    uint64_t config = attr->config, period_mask = settings[SETTING_MTC_PERIOD_MASK];
    bool has_branches = config & CONFIG_BRANCH || !(config & CONFIG_PASS_THROUGH);
    pt->lacks_tnt = has_branches && config & CONFIG_NO_TNT;
    pt->has_flow = has_branches && !pt->lacks_tnt;
    pt->has_tsc = config & settings[SETTING_TSC_MASK];
    pt->has_all_returns = config & settings[SETTING_ALL_RETURNS_MASK];
    pt->has_mtc = config & settings[SETTING_MTC_MASK];
    pt->has_cyc = config & settings[SETTING_CYC_MASK];
    if (period_mask)
        pt->mtc_period = (uint8_t)(((config & period_mask) >> __builtin_ctzll(period_mask)) % 16);
    pt->traces_kernel = !attr->excludes_kernel;
}

// Fills `settings` and the recording's `pt`. False if the file has no PT event.
static bool configure(PerfReader *reader, uint64_t *settings)
{
    Recording *recording = reader->recording;
    Bytes words = reader->trace_settings;
    for (size_t i = 0; i < SETTING_COUNT; i++)
        settings[i] = bytes_u64(&words);
    const PerfAttr *attr = mark_pt_events(reader, settings[SETTING_PMU]);
    if (!attr)
        return false;

    read_clock(&recording->pt, settings);
    read_config(&recording->pt, attr, settings);
    if (recording->pt.lacks_tnt)
        notes_remark(recording->notes, "the trace has no flow, because `notnt` left out which way its "
                                       "conditional branches went; record without `notnt`");

    Bytes filter = bytes_cut(&words, settings[SETTING_FILTER_LENGTH]);
    if (bytes_left(&filter) > 0)
        recording->pt.address_filter = storage_text(recording, filter);
    return true;
}

static void name_process(GHashTable *stream_by_tid, int32_t pid, int32_t tid)
{
    PtStream *stream = g_hash_table_lookup(stream_by_tid, &tid);
    if (stream && pid != NO_ID)
        stream->pid = pid;
}

// A per-thread buffer names only its thread, so its process is taken from the sideband.
static void find_processes(Recording *recording)
{
    g_autoptr(GHashTable) by_tid = g_hash_table_new(g_int_hash, g_int_equal);
    for (size_t i = 0; i < recording->streams->len; i++) {
        PtStream *stream = &g_array_index(recording->streams, PtStream, i);
        if (stream->tid != NO_ID)
            g_hash_table_insert(by_tid, &stream->tid, stream);
    }

    if (g_hash_table_size(by_tid) == 0)
        return;

    for (size_t i = 0; i < recording->changes->len; i++) {
        const TaskChange *change = &g_array_index(recording->changes, TaskChange, i);
        name_process(by_tid, change->pid, change->tid);
    }
    for (size_t i = 0; i < recording->switches->len; i++) {
        const Switch *change = &g_array_index(recording->switches, Switch, i);
        name_process(by_tid, change->pid, change->tid);
    }
}

static bool has_switch_records(const Recording *recording)
{
    for (size_t i = 0; i < recording->switches->len; i++)
        if (g_array_index(recording->switches, Switch, i).kind != SWITCH_TRACE_START)
            return true;
    return false;
}

// Without switch records, the start of tracing does not say how long its task kept the CPU. But a trace that
// follows tasks gets an AUX record whenever one of them leaves, which serves as a switch out.
static void replace_switch_records(PerfReader *reader)
{
    Recording *recording = reader->recording;
    GArray *starts = recording->switches;
    if (g_array_index(recording->streams, PtStream, 0).cpu == NO_ID) {
        for (size_t i = 0; i < starts->len; i++)
            g_array_index(starts, Switch, i).cpu = NO_ID;
    } else if (recording->pt.follows_tasks && (reader->stops->len > 0 || starts->len == 1)) {
        g_array_append_vals(starts, reader->stops->data, reader->stops->len);
    } else {
        g_array_set_size(starts, 0);
        notes_remark(recording->notes,
                     "the trace is shown by CPU, as there are no switch records to name its "
                     "threads; record with --switch-events");
    }
}

// Leaves each chunk with only its CPU or only its thread, as the identity of its buffer.
static void keep_one_id(GArray *chunks, bool keeps_cpu)
{
    for (size_t i = 0; i < chunks->len; i++) {
        TraceChunk *chunk = &g_array_index(chunks, TraceChunk, i);
        if (keeps_cpu && chunk->cpu != NO_ID)
            chunk->tid = NO_ID;
        else
            chunk->cpu = NO_ID;
    }
}

// A sample contains the latest bytes of its CPU's buffer, whichever threads produced them. Only switch
// records can tell those apart; without them, all of the trace goes to the sampled thread.
static bool join_sampled_chunks(PerfReader *reader, bool is_per_cpu, GError **error)
{
    Recording *recording = reader->recording;
    GArray *chunks = reader->sampled_chunks;
    keep_one_id(chunks, is_per_cpu && recording->pt.has_tsc && has_switch_records(recording));

    for (size_t i = 0; i < chunks->len; i++) {
        TraceChunk *chunk = &g_array_index(chunks, TraceChunk, i);
        if (recording->pt.clock.multiplier != 0 && chunk->offset != NO_TIME)
            chunk->reference_tsc = tsc_from_ns(&recording->pt.clock, chunk->offset);
    }
    return buffers_join_snapshots(recording, chunks, error);
}

static bool build_streams(PerfReader *reader, const uint64_t *settings, GError **error)
{
    GArray *chunks = reader->chunks;
    if (chunks->len == 0)
        return join_sampled_chunks(reader, settings[SETTING_PER_CPU], error);
    notes_count(reader->recording->notes, reader->sampled_chunks->len,
                "samples whose own trace is not shown, as the recording has whole trace buffers too");

    if (settings[SETTING_SNAPSHOT]) {
        for (size_t i = 0; i < chunks->len; i++)
            g_array_index(chunks, TraceChunk, i).offset = i;
        return buffers_join_snapshots(reader->recording, chunks, error);
    }

    keep_one_id(reader->losses, g_array_index(chunks, TraceChunk, 0).cpu != NO_ID);
    return buffers_join(reader->recording, chunks, reader->losses, error);
}

static const char *trace_type_name(uint32_t type)
{
    static const char *const names[] = {
        [2] = "Intel BTS",   [3] = "Arm CoreSight ETM", [4] = "Arm SPE",
        [5] = "s390 CPU-MF", [6] = "HiSilicon PTT",     [7] = "PowerPC dispatch",
    };
    return type < G_N_ELEMENTS(names) && names[type] ? names[type] : "undescribed";
}

bool perf_trace_finish(PerfReader *reader, GError **error)
{
    Recording *recording = reader->recording;
    uint64_t settings[SETTING_COUNT];
    if (reader->trace_type != TRACE_INTEL_PT || !configure(reader, settings)) {
        if (reader->chunks->len > 0 || reader->sampled_chunks->len > 0)
            notes_remark(recording->notes,
                         "the %s trace in this recording is not shown: only Intel PT can be decoded",
                         trace_type_name(reader->trace_type));
        return true;
    }

    if (!build_streams(reader, settings, error))
        return false;
    find_processes(recording);
    if (recording->streams->len > 0 && !has_switch_records(recording))
        replace_switch_records(reader);
    return true;
}
