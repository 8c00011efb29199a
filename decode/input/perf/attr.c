#include "decode/input/perf/attr.h"

#include <inttypes.h>

enum {
    FLAG_INHERIT = 1, // bit fields of perf_event_attr
    FLAG_EXCLUDE_KERNEL = 5,
    FLAG_SAMPLE_ID_ALL = 18,
    BRANCH_COUNTERS = 1 << 19, // of branch_sample_type, since Linux 6.8
    // The bits of branch_sample_type that keep only some branches. The others say what to record about each.
    BRANCH_FILTERS = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
                     PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_IN_TX |
                     PERF_SAMPLE_BRANCH_NO_TX | PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_CALL_STACK |
                     PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL,
    TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

void perf_attrs_init(PerfAttrs *attrs)
{
    attrs->list = g_array_new(false, false, sizeof(PerfAttr));
    attrs->ids = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

void perf_attrs_clear(PerfAttrs *attrs)
{
    g_array_unref(attrs->list);
    g_hash_table_unref(attrs->ids);
}

// The word at `offset`. A field that an older attr lacks reads as 0.
static uint64_t field(Bytes attr, size_t offset)
{
    bytes_skip(&attr, offset);
    return bytes_u64(&attr);
}

static uint64_t trailer_fields(const PerfAttr *attr)
{
    return attr->has_trailer ? attr->sample_type & TRAILER_FIELDS : 0;
}

void perf_attrs_add(PerfAttrs *attrs, Bytes attr, Bytes ids)
{
    uint64_t flags = field(attr, offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t));
    PerfAttr added = {
        .config = field(attr, offsetof(struct perf_event_attr, config)),
        .sample_type = field(attr, offsetof(struct perf_event_attr, sample_type)),
        .read_format = field(attr, offsetof(struct perf_event_attr, read_format)),
        .branch_sample_type = field(attr, offsetof(struct perf_event_attr, branch_sample_type)),
        .user_registers = field(attr, offsetof(struct perf_event_attr, sample_regs_user)),
        .interrupt_registers = field(attr, offsetof(struct perf_event_attr, sample_regs_intr)),
        .sampled_by = attrs->list->len,
        .is_inherited = perf_bit_field(flags, FLAG_INHERIT, 1, attr.big_endian),
        .excludes_kernel = perf_bit_field(flags, FLAG_EXCLUDE_KERNEL, 1, attr.big_endian),
        .has_trailer = perf_bit_field(flags, FLAG_SAMPLE_ID_ALL, 1, attr.big_endian),
    };
    added.type = bytes_u32(&attr);
    added.has_branch_counters = added.branch_sample_type & BRANCH_COUNTERS;

    while (bytes_left(&ids) >= sizeof(uint64_t)) {
        PerfId id = {.id = bytes_u64(&ids), .attr = attrs->list->len, .cpu = NO_ID};
        g_hash_table_add(attrs->ids, g_memdup2(&id, sizeof id));
    }

    g_array_append_val(attrs->list, added);
    attrs->trailers_differ |= trailer_fields(&added) != trailer_fields(perf_attrs_at(attrs, 0));
}

static size_t size_of_fields(uint64_t fields)
{
    size_t size = 0;
    for (; fields; fields &= fields - 1)
        size += sizeof(uint64_t);
    return size;
}

// perf makes sure that the id has the same place in every event's records.
uint64_t perf_attrs_sample_id(const PerfAttrs *attrs, Bytes body)
{
    uint64_t type = perf_attrs_at(attrs, 0)->sample_type;
    if (type & PERF_SAMPLE_IDENTIFIER)
        return field(body, 0);

    uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    return type & PERF_SAMPLE_ID ? field(body, size_of_fields(type & before)) : 0;
}

// The event whose layout a record's trailer has. Records that perf makes up have id 0 and the first event's.
static const PerfAttr *trailer_attr(const PerfAttrs *attrs, Bytes body)
{
    const PerfAttr *first = perf_attrs_at(attrs, 0);
    uint64_t type = trailer_fields(first);
    if (!attrs->trailers_differ || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return first;

    uint64_t last_fields = type & PERF_SAMPLE_IDENTIFIER
                               ? PERF_SAMPLE_IDENTIFIER
                               : type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
    const PerfId *id = perf_attrs_find(attrs, field(body, bytes_left(&body) - size_of_fields(last_fields)));
    return id ? perf_attrs_at(attrs, id->attr) : first;
}

PerfTrailer perf_attrs_trailer(const PerfAttrs *attrs, Bytes body)
{
    uint64_t fields = trailer_fields(trailer_attr(attrs, body));
    return (PerfTrailer){.fields = fields,
                         .size = size_of_fields(fields),
                         .size_of_ids = size_of_fields(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID))};
}

static const char *default_name(const PerfAttr *attr, Recording *recording)
{
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses"};
    static const char *const software[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"};

    if (attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config < G_N_ELEMENTS(hardware))
        return hardware[(uint32_t)attr->config];
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < G_N_ELEMENTS(software))
        return software[attr->config];
    g_autofree char *name = attr->type == PERF_TYPE_RAW
                                ? g_strdup_printf("r%" PRIx64, attr->config)
                                : g_strdup_printf("pmu%u/config=0x%" PRIx64 "/", attr->type, attr->config);
    return storage_string(recording, name);
}

// On a hybrid CPU, the upper half of a generic event's config is the PMU of one kind of core.
static uint32_t pmu_of(const PerfAttr *attr)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    return is_generic ? (uint32_t)(attr->config >> PERF_PMU_TYPE_SHIFT) : attr->type;
}

Event perf_attr_describe(const PerfAttr *attr, const PerfAttr *layout, Recording *recording)
{
    bool has_branches = layout->sample_type & PERF_SAMPLE_BRANCH_STACK;
    uint64_t kinds = has_branches ? layout->branch_sample_type : 0;
    return (Event){
        .name = attr->name ? attr->name : default_name(attr, recording),
        .pmu = pmu_of(attr),
        .has_branches = has_branches,
        .has_callchain = layout->sample_type & PERF_SAMPLE_CALLCHAIN,
        .branches_are_stack = kinds & PERF_SAMPLE_BRANCH_CALL_STACK,
        .branches_filtered = (kinds & BRANCH_FILTERS) && !(kinds & PERF_SAMPLE_BRANCH_ANY),
    };
}
