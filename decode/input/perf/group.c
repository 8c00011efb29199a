#include "decode/input/perf/group.h"

#include "decode/hash.h"

typedef struct {
    uint64_t id;
    int32_t tid; // NO_ID if all threads share the count
    uint64_t count;
} LastCount;

static guint hash_counter(const void *data)
{
    const LastCount *last = data;
    return hash_three(last->id, (uint32_t)last->tid, 0);
}

static gboolean is_same_counter(const void *left, const void *right)
{
    const LastCount *a = left, *b = right;
    return a->id == b->id && a->tid == b->tid;
}

void perf_groups_init(PerfGroups *groups)
{
    groups->samples = g_array_new(false, false, sizeof(MemberSample));
    groups->last_counts = g_hash_table_new_full(hash_counter, is_same_counter, g_free, NULL);
}

void perf_groups_clear(PerfGroups *groups)
{
    g_array_unref(groups->samples);
    g_hash_table_unref(groups->last_counts);
}

// Remembers the count, and gives its growth.
static uint64_t advance(PerfGroups *groups, LastCount now)
{
    LastCount *last = g_hash_table_lookup(groups->last_counts, &now);
    if (!last) {
        g_hash_table_add(groups->last_counts, g_memdup2(&now, sizeof now));
        return now.count;
    }

    uint64_t growth = now.count - last->count;
    last->count = now.count;
    return growth;
}

void perf_groups_read(PerfGroups *groups, const PerfAttrs *attrs, uint32_t leader, const PerfSample *fields,
                      uint64_t location)
{
    const PerfAttr *attr = perf_attrs_at(attrs, leader);
    if (!(attr->read_format & PERF_FORMAT_GROUP) || !(attr->read_format & PERF_FORMAT_ID))
        return;

    for (Bytes counts = fields->counts; bytes_left(&counts) > 0;) {
        // Since Linux 6.12 a sampled group can be inherited, and each thread then counts by itself.
        LastCount now = {.count = bytes_u64(&counts), .tid = attr->is_inherited ? fields->origin.tid : NO_ID};
        now.id = bytes_u64(&counts);
        if (attr->read_format & PERF_FORMAT_LOST)
            bytes_u64(&counts);

        const PerfId *id = perf_attrs_find(attrs, now.id);
        if (!id || id->attr == leader)
            continue;
        MemberSample sample = {
            .location = location, .period = advance(groups, now), .leader = leader, .member = id->attr};
        if (sample.period > 0)
            g_array_append_val(groups->samples, sample);
    }
}
