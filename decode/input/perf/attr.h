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

// Takes the trailer off the body of a record that is not a sample. `body` fails if it is too short.
PerfOrigin perf_attrs_cut_trailer(const PerfAttrs *attrs, Bytes *body);

// `layout` is the attr that `sampled_by` names.
Event perf_attr_describe(const PerfAttr *attr, const PerfAttr *layout, Recording *recording);

// Extracts a C bit field, counted from the first one declared. Big-endian compilers begin at the top bit.
static inline uint64_t perf_bit_field(uint64_t word, unsigned first, unsigned width, bool big_endian)
{
    return (word >> (big_endian ? 64 - first - width : first)) & ((UINT64_C(1) << width) - 1);
}
