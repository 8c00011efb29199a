// perf's event attributes, which say how each event's records are laid out.
#pragma once

#include "decode/input/storage.h"

#include <linux/perf_event.h>

typedef struct {
    uint32_t type;
    uint64_t config, sample_type, read_format, branch_sample_type;
    uint64_t user_registers, interrupt_registers; // masks
    uint32_t sampled_by; // the event whose records are this one's samples: itself, or its group's leader
    bool excludes_kernel, is_inherited;
    bool has_trailer;         // sample_id_all: records other than samples end in ids and a time
    bool has_branch_counters; // the event or another member of its group asked for them
    const char *name;         // NULL until the file gives one
} PerfAttr;

// What one event id stands for. perf opens an event once for each CPU and thread.
typedef struct {
    uint64_t id;
    uint32_t attr;
    int32_t cpu; // NO_ID unless the file has an id index
} PerfId;

typedef struct {
    GArray *list;         // PerfAttr
    GHashTable *ids;      // PerfId, found by a pointer to the id
    bool trailers_differ; // the events do not all have the same fields in their trailers
} PerfAttrs;

void perf_attrs_init(PerfAttrs *attrs);
void perf_attrs_clear(PerfAttrs *attrs);

// `attr` is a perf_event_attr of any version, and `ids` is the array of its 64-bit ids.
void perf_attrs_add(PerfAttrs *attrs, Bytes attr, Bytes ids);

static inline PerfAttr *perf_attrs_at(const PerfAttrs *attrs, uint32_t index)
{
    return &g_array_index(attrs->list, PerfAttr, index);
}

// NULL for an unknown id.
static inline PerfId *perf_attrs_find(const PerfAttrs *attrs, uint64_t id)
{
    return g_hash_table_lookup(attrs->ids, &id);
}

// The id in the body of a sample, or 0 if samples have none.
uint64_t perf_attrs_sample_id(const PerfAttrs *attrs, Bytes body);

// Who wrote a record, and when.
typedef struct {
    uint64_t time;
    int32_t pid, tid, cpu;
} PerfOrigin;

// The layout of the fields that end each record that is not a sample.
typedef struct {
    uint64_t fields; // PERF_SAMPLE_*
    size_t size;
    size_t size_of_ids; // which lie between the time and the CPU
} PerfTrailer;

// That of the record with this body. It is the same for all records unless `trailers_differ`.
PerfTrailer perf_attrs_trailer(const PerfAttrs *attrs, Bytes body);

// Takes the trailer off a record's body, which fails if it is too short.
static inline PerfOrigin perf_trailer_cut(const PerfTrailer *layout, Bytes *body)
{
    PerfOrigin origin = {.time = NO_TIME, .pid = NO_ID, .tid = NO_ID, .cpu = NO_ID};
    if (bytes_left(body) < layout->size) {
        bytes_fail(body);
        return origin;
    }

    Bytes trailer = {.at = body->end - layout->size, .end = body->end, .big_endian = body->big_endian};
    body->end = trailer.at;

    if (layout->fields & PERF_SAMPLE_TID) {
        origin.pid = bytes_i32(&trailer);
        origin.tid = bytes_i32(&trailer);
    }
    if (layout->fields & PERF_SAMPLE_TIME)
        origin.time = bytes_u64(&trailer);
    bytes_skip(&trailer, layout->size_of_ids);
    if (layout->fields & PERF_SAMPLE_CPU)
        origin.cpu = bytes_i32(&trailer);
    return origin;
}

// `layout` is the attr that `sampled_by` names.
Event perf_attr_describe(const PerfAttr *attr, const PerfAttr *layout, Recording *recording);

// Extracts a C bit field, counted from the first one declared. Big-endian compilers begin at the top bit.
static inline uint64_t perf_bit_field(uint64_t word, unsigned first, unsigned width, bool big_endian)
{
    return (word >> (big_endian ? 64 - first - width : first)) & ((UINT64_C(1) << width) - 1);
}
