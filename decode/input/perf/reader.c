#include "decode/input/perf/reader.h"

#include "decode/input/perf/features.h"
#include "decode/input/perf/sample.h"
#include "decode/input/perf/sideband.h"
#include "decode/input/perf/trace.h"

// Records that perf writes itself. They have no trailer.
enum {
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_FEATURE = 80,
};

enum {
    AREA_SHIFT = 48,
};

static void reader_free(void *data)
{
    PerfReader *reader = data;
    perf_attrs_clear(&reader->attrs);
    g_array_unref(reader->areas);
    g_hash_table_unref(reader->build_ids);
    g_array_unref(reader->chunks);
    g_array_unref(reader->stops);
    g_free(reader);
}

static void read_sample(const void *data, const SampleRef *ref, Sample *sample)
{
    const PerfReader *reader = data;
    Bytes area = g_array_index(reader->areas, Bytes, ref->location >> AREA_SHIFT);
    bytes_skip(&area, ref->location & ((UINT64_C(1) << AREA_SHIFT) - 1));
    PerfSample fields;
    if (perf_sample_split(perf_attrs_at(&reader->attrs, ref->event), perf_record_next(&area).body, &fields))
        perf_sample_expand(&fields, sample);
}

PerfReader *perf_reader_new(Recording *recording)
{
    PerfReader *reader = g_new0(PerfReader, 1);
    reader->recording = recording;
    perf_attrs_init(&reader->attrs);
    reader->areas = g_array_new(false, false, sizeof(Bytes));
    reader->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    reader->chunks = g_array_new(false, false, sizeof(TraceChunk));
    reader->stops = g_array_new(false, false, sizeof(Switch));
    recording->format = FORMAT_PERF_DATA;
    storage_set_reader(recording, reader, reader_free, read_sample);
    return reader;
}

// In a pipe, attrs arrive among the records.
static void add_new_events(PerfReader *reader)
{
    GArray *events = reader->recording->events;
    while (events->len < reader->attrs.list->len)
        g_array_append_vals(events, &(Event){0}, 1);
}

static bool index_sample(PerfReader *reader, Bytes body, uint64_t location)
{
    Recording *recording = reader->recording;
    uint64_t number = perf_attrs_sample_id(&reader->attrs, body);
    const PerfId *id = perf_attrs_find(&reader->attrs, number);
    if (!id && number != 0 && reader->attrs.list->len > 1) {
        notes_count(recording->notes, 1, "samples skipped because their event is not in the file");
        return true;
    }
    uint32_t index = id ? id->attr : 0;
    PerfSample fields;
    if (!perf_sample_split(perf_attrs_at(&reader->attrs, index), body, &fields))
        return false;
    PerfOrigin origin = fields.origin;
    SampleRef ref = {origin.time, location, origin.pid, origin.tid, origin.cpu, index};
    g_array_append_val(recording->samples, ref);
    storage_saw_time(recording, origin.time);
    Event *event = &g_array_index(recording->events, Event, index);
    event->samples++;
    event->branch_entries += perf_sample_branch_count(&fields);
    return true;
}

static bool read_attr(PerfReader *reader, Bytes body)
{
    Bytes size_field = bytes_slice(body, offsetof(struct perf_event_attr, size), sizeof(uint32_t));
    uint32_t size = bytes_u32(&size_field);
    Bytes attr = bytes_cut(&body, size ? size : PERF_ATTR_SIZE_VER0);
    if (body.failed)
        return false;
    perf_attrs_add(&reader->attrs, attr, body);
    add_new_events(reader);
    return true;
}

// Two kinds are followed by bytes that their size does not count, and take those from `rest`.
static bool read_perf_record(PerfReader *reader, PerfRecord record, Bytes *rest)
{
    Bytes body = record.body;
    switch (record.type) {
    case RECORD_ATTR:
        return read_attr(reader, body);
    case RECORD_TRACING_DATA:
        bytes_skip(rest, bytes_u32(&body));
        return !body.failed;
    case RECORD_BUILD_ID:
        return perf_features_read_build_id(reader, record);
    case RECORD_AUXTRACE_INFO:
        return perf_trace_read_settings(reader, body);
    case RECORD_AUXTRACE:
        return perf_trace_read_chunk(reader, body, rest);
    case RECORD_FEATURE: {
        uint64_t feature = bytes_u64(&body);
        return perf_features_read(reader, feature, body);
    }
    default:
        return true;
    }
}

static bool read_record(PerfReader *reader, PerfRecord record, uint64_t location, Bytes *rest)
{
    if (record.type >= RECORD_ATTR)
        return read_perf_record(reader, record, rest);
    if (reader->attrs.list->len == 0)
        return false;
    if (record.type == PERF_RECORD_SAMPLE)
        return index_sample(reader, record.body, location);
    return perf_sideband_read(reader, record);
}

void perf_reader_walk(PerfReader *reader, Bytes area)
{
    uint64_t first_location = (uint64_t)reader->areas->len << AREA_SHIFT, damaged = 0;
    g_array_append_val(reader->areas, area);
    add_new_events(reader);
    Bytes rest = area;
    while (bytes_left(&rest) > 0) {
        size_t offset = (size_t)(rest.at - area.at);
        PerfRecord record = perf_record_next(&rest);
        if (record.is_impossible)
            notes_count(reader->recording->notes, bytes_left(&area) - offset,
                        "bytes not read because a damaged record hides where the next one begins");
        else if (!rest.failed)
            damaged += !read_record(reader, record, first_location + offset, &rest);
    }
    reader->is_cut_short |= rest.failed;
    notes_count(reader->recording->notes, damaged, "records skipped because they are damaged");
}

static void describe_events(PerfReader *reader)
{
    Recording *recording = reader->recording;
    uint64_t fields = 0;
    for (uint32_t i = 0; i < recording->events->len; i++) {
        const PerfAttr *attr = perf_attrs_at(&reader->attrs, i);
        Event *event = &g_array_index(recording->events, Event, i), counts = *event;
        *event = perf_attr_describe(attr, recording);
        event->samples = counts.samples;
        event->branch_entries = counts.branch_entries;
        fields |= event->samples ? attr->sample_type : 0;
    }
    recording->samples_have_pid = recording->samples_have_tid = fields & PERF_SAMPLE_TID;
    recording->samples_have_cpu = fields & PERF_SAMPLE_CPU;
    recording->samples_have_time = fields & PERF_SAMPLE_TIME;
}

bool perf_reader_finish(PerfReader *reader, GError **error)
{
    Recording *recording = reader->recording;
    bool holds_nothing = !recording->samples->len && !recording->switches->len && !reader->chunks->len;
    if (reader->attrs.list->len == 0 || (reader->is_cut_short && holds_nothing))
        return error_fail(error, "%s: the file is truncated: it ends before any sample or trace",
                          recording->path);
    if (reader->is_cut_short)
        notes_remark(recording->notes, "the recording is cut short (truncated); showing what it holds");
    describe_events(reader);
    perf_features_apply_build_ids(reader);
    perf_trace_finish(reader);
    return true;
}
