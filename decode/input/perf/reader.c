#include "decode/input/perf/reader.h"

#include "decode/input/limits.h"
#include "decode/input/perf/annotations.h"
#include "decode/input/perf/features.h"
#include "decode/input/perf/inflater.h"
#include "decode/input/perf/sample.h"
#include "decode/input/perf/sideband.h"
#include "decode/input/perf/trace.h"

// Records that perf writes itself. They have no trailer.
enum {
    RECORD_ATTR = 64,
    RECORD_EVENT_TYPE = 65,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_ID_INDEX = 69,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_PADDED = 83,
};

enum {
    AREA_SHIFT = 48,          // a sample's location has its area above this bit, and its offset below
    MEMBER_AREA = UINT16_MAX, // in place of an area: the offset is the index of a MemberSample
    ID_INDEX_ENTRY_SIZE = 32, // id, buffer, CPU and thread
    UPDATE_NAME = 2,          // the kind of RECORD_EVENT_UPDATE that renames
};

static void reader_free(void *data)
{
    PerfReader *reader = data;
    perf_attrs_clear(&reader->attrs);
    perf_groups_clear(&reader->groups);
    g_array_unref(reader->areas);
    g_hash_table_unref(reader->build_ids);
    g_array_unref(reader->chunks);
    g_array_unref(reader->sampled_chunks);
    g_array_unref(reader->losses);
    g_array_unref(reader->stops);
    g_hash_table_unref(reader->deferred_chains);
    g_array_unref(reader->mapping_annotations);
    g_free(reader);
}

static uint64_t offset_in_area(uint64_t location)
{
    return location & ((UINT64_C(1) << AREA_SHIFT) - 1);
}

static void read_sample_at(const PerfReader *reader, uint64_t location, uint32_t event, Sample *sample)
{
    Bytes area = g_array_index(reader->areas, Bytes, location >> AREA_SHIFT);
    bytes_skip(&area, offset_in_area(location));

    PerfSample fields;
    if (perf_sample_split(perf_attrs_at(&reader->attrs, event), perf_record_next(&area).body, &fields))
        perf_sample_expand(&fields, reader->deferred_chains, sample);
}

static void read_sample(const void *data, const SampleRef *ref, Sample *sample)
{
    const PerfReader *reader = data;
    if (ref->location >> AREA_SHIFT != MEMBER_AREA) {
        read_sample_at(reader, ref->location, ref->event, sample);
        return;
    }

    const MemberSample *member =
        &g_array_index(reader->groups.samples, MemberSample, offset_in_area(ref->location));
    read_sample_at(reader, member->location, member->leader, sample);
    sample->period = member->period;
}

PerfReader *perf_reader_new(Recording *recording)
{
    PerfReader *reader = g_new0(PerfReader, 1);
    reader->recording = recording;
    perf_attrs_init(&reader->attrs);
    perf_groups_init(&reader->groups);
    reader->areas = g_array_new(false, false, sizeof(Bytes));
    reader->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    reader->chunks = g_array_new(false, false, sizeof(TraceChunk));
    reader->sampled_chunks = g_array_new(false, false, sizeof(TraceChunk));
    reader->losses = g_array_new(false, false, sizeof(TraceChunk));
    reader->deferred_chains = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    reader->stops = g_array_new(false, false, sizeof(Switch));
    reader->mapping_annotations = g_array_new(false, false, sizeof(MappingAnnotation));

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

static void add_sample(Recording *recording, SampleRef ref, const PerfSample *fields)
{
    g_array_append_val(recording->samples, ref);
    Event *event = &g_array_index(recording->events, Event, ref.event);
    event->samples++;
    event->branch_entries += perf_sample_branch_count(fields);
}

static void add_member_samples(PerfReader *reader, SampleRef ref, const PerfSample *fields)
{
    const GArray *members = reader->groups.samples;
    guint first = members->len;
    perf_groups_read(&reader->groups, &reader->attrs, ref.event, fields, ref.location);

    for (guint i = first; i < members->len; i++) {
        const MemberSample *member = &g_array_index(members, MemberSample, i);
        perf_attrs_at(&reader->attrs, member->member)->sampled_by = member->leader;
        ref.event = member->member;
        ref.location = (uint64_t)MEMBER_AREA << AREA_SHIFT | i;
        add_sample(reader->recording, ref, fields);
    }
}

// Lists a sample in the recording. Its frames and branches are read later, on demand.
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
    SampleRef ref = {
        .time = origin.time,
        .location = location,
        .pid = origin.pid,
        .tid = origin.tid,
        .cpu = origin.cpu,
        .event = index,
    };
    storage_saw_time(recording, origin.time);
    add_sample(recording, ref, &fields);
    if (bytes_left(&fields.counts) > 0)
        add_member_samples(reader, ref, &fields);

    if (bytes_left(&fields.trace) > 0) {
        TraceChunk chunk = {
            .data = fields.trace, .offset = origin.time, .cpu = origin.cpu, .tid = origin.tid};
        if (chunk.cpu == NO_ID && id)
            chunk.cpu = id->cpu;
        g_array_append_val(reader->sampled_chunks, chunk);
    }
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

static bool read_id_index(PerfReader *reader, Bytes body)
{
    Bytes entries = bytes_cut_array(&body, bytes_u64(&body), ID_INDEX_ENTRY_SIZE);
    while (bytes_left(&entries) > 0) {
        PerfId *id = perf_attrs_find(&reader->attrs, bytes_u64(&entries));
        bytes_u64(&entries); // the buffer's number
        int32_t cpu = (int32_t)bytes_u64(&entries);
        bytes_u64(&entries); // the thread
        if (id)
            id->cpu = cpu;
    }
    return !body.failed;
}

static bool read_event_update(PerfReader *reader, Bytes body)
{
    uint64_t kind = bytes_u64(&body);
    const PerfId *id = perf_attrs_find(&reader->attrs, bytes_u64(&body));
    if (kind == UPDATE_NAME && id && bytes_peek(&body) > 0)
        perf_attrs_at(&reader->attrs, id->attr)->name = storage_text(reader->recording, body);
    return !body.failed;
}

// False if the record is damaged. TRACING_DATA and AUXTRACE are followed by bytes that their size does not
// count, and take those from `rest`.
static bool read_perf_record(PerfReader *reader, PerfRecord record, Bytes *rest)
{
    Bytes body = record.body;
    switch (record.type) {
    case RECORD_ATTR:
        return read_attr(reader, body);
    case RECORD_EVENT_TYPE:
        return perf_annotations_read(reader, body);
    case RECORD_TRACING_DATA:
        bytes_skip(rest, bytes_u32(&body));
        return !body.failed;
    case RECORD_BUILD_ID:
        return perf_features_read_build_id(reader, record);
    case RECORD_ID_INDEX:
        return read_id_index(reader, body);
    case RECORD_EVENT_UPDATE:
        return read_event_update(reader, body);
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

static bool is_compressed(PerfRecord record)
{
    return record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED_PADDED;
}

static bool is_within_limits(const PerfReader *reader, GError **error)
{
    if (reader->attrs.list->len > MOST_EVENTS)
        return error_fail(error, "%s: more than the limit of %d events", reader->recording->path,
                          MOST_EVENTS);
    if (reader->record_count > MOST_RECORDS)
        return error_fail(error, "%s: more than the limit of %d records", reader->recording->path,
                          MOST_RECORDS);
    return true;
}

// Reads the plain records of an area, and appends the bodies of the compressed ones to `compressed` (Bytes).
static bool walk_area(PerfReader *reader, Bytes area, GArray *compressed, GError **error)
{
    uint64_t first_location = (uint64_t)reader->areas->len << AREA_SHIFT, damaged = 0;
    g_array_append_val(reader->areas, area);
    add_new_events(reader);

    Bytes rest = area;
    for (; bytes_left(&rest) > 0; reader->record_count++) {
        size_t offset = (size_t)(rest.at - area.at);
        PerfRecord record = perf_record_next(&rest);
        if (record.is_impossible)
            notes_count(reader->recording->notes, bytes_left(&area) - offset,
                        "bytes not read because a damaged record hides where the next one begins");
        else if (record.type == RECORD_COMPRESSED_PADDED)
            record.body = bytes_cut(&record.body, bytes_u64(&record.body));
        if (record.is_impossible || rest.failed)
            break;

        if (is_compressed(record))
            g_array_append_val(compressed, record.body);
        else if (!read_record(reader, record, first_location + offset, &rest))
            damaged++;
        else if (perf_record_is_switch(record))
            perf_sideband_read_switch_run(reader, &rest);
        if (!is_within_limits(reader, error))
            return false;
    }
    reader->is_cut_short |= rest.failed;
    notes_count(reader->recording->notes, damaged, "records skipped because they are damaged");
    return true;
}

bool perf_reader_walk(PerfReader *reader, Bytes area, GError **error)
{
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(Bytes));
    if (!walk_area(reader, area, pieces, error))
        return false;

    if (pieces->len == 0)
        return true;

    g_autoptr(Inflater) inflater = inflater_new(reader->recording, bytes_left(&area), error);
    if (!inflater)
        return false;
    for (size_t i = 0; i < pieces->len; i++)
        if (!inflater_feed(inflater, g_array_index(pieces, Bytes, i), error))
            return false;

    Bytes records;
    if (!inflater_finish(inflater, &records, error))
        return false;
    records.big_endian = area.big_endian;
    return walk_area(reader, records, pieces, error);
}

static void describe_events(PerfReader *reader)
{
    Recording *recording = reader->recording;
    uint64_t fields = 0;
    for (uint32_t i = 0; i < recording->events->len; i++) {
        const PerfAttr *attr = perf_attrs_at(&reader->attrs, i);
        Event *event = &g_array_index(recording->events, Event, i), counts = *event;
        const PerfAttr *layout = perf_attrs_at(&reader->attrs, attr->sampled_by);
        *event = perf_attr_describe(attr, layout, recording);
        event->samples = counts.samples;
        event->branch_entries = counts.branch_entries;
        if (event->samples)
            fields |= layout->sample_type;
    }
    recording->samples_have_pid = recording->samples_have_tid = fields & PERF_SAMPLE_TID;
    recording->samples_have_cpu = fields & PERF_SAMPLE_CPU;
    recording->samples_have_time = fields & PERF_SAMPLE_TIME;
}

bool perf_reader_finish(PerfReader *reader, GError **error)
{
    Recording *recording = reader->recording;
    if (!perf_annotations_finish(reader, error))
        return false;

    bool is_empty = !recording->samples->len && !recording->switches->len && !reader->chunks->len;
    if (reader->attrs.list->len == 0 || (reader->is_cut_short && is_empty))
        return error_fail(error, "%s: the file is truncated: it ends before any sample or trace",
                          recording->path);

    if (reader->is_cut_short)
        notes_remark(recording->notes, "the recording is cut short (truncated); showing what it contains");

    describe_events(reader);
    perf_features_apply_build_ids(reader);
    return perf_trace_finish(reader, error);
}
