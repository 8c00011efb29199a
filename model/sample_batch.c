#include "model/sample_batch.h"

#include <string.h>

#define BATCH_SIZE 4096

struct SampleBatch {
    Session *session;
    const Selection *selection;
    uint32_t event;
    GHashTable *seen; // SampleGroup
    SampleGroup groups[BATCH_SIZE];
};

static guint group_hash(const void *group)
{
    return ((const SampleGroup *)group)->hash;
}

static gboolean group_equal(const void *one, const void *other)
{
    const SampleGroup *x = one, *y = other;
    const Sample *a = &x->sample, *b = &y->sample;
    if (x->thread != y->thread || x->layout != y->layout || a->ip != b->ip ||
        a->is_damaged != b->is_damaged || a->frame_count != b->frame_count ||
        a->branch_count != b->branch_count)
        return false;
    for (size_t i = 0; i < a->branch_count; i++)
        if (a->branches[i].from != b->branches[i].from || a->branches[i].to != b->branches[i].to ||
            a->branches[i].aborted != b->branches[i].aborted)
            return false;
    return !a->frame_count || memcmp(a->frames, b->frames, a->frame_count * sizeof *a->frames) == 0;
}

static uint32_t hash_sample(const Sample *sample, uint32_t thread)
{
    const uint64_t multiplier = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (sample->ip + thread) * multiplier;
    for (size_t i = 0; i < sample->frame_count; i++)
        hash = (hash + sample->frames[i]) * multiplier;
    for (size_t i = 0; i < sample->branch_count; i++)
        hash = (hash + sample->branches[i].from + (sample->branches[i].to << 16)) * multiplier;
    return (uint32_t)(hash >> 32);
}

SampleBatch *sample_batch_new(Session *session, const Selection *selection, uint32_t event)
{
    SampleBatch *batch = g_new0(SampleBatch, 1);
    batch->session = session;
    batch->selection = selection;
    batch->event = event;
    batch->seen = g_hash_table_new(group_hash, group_equal);
    return batch;
}

void sample_batch_free(SampleBatch *batch)
{
    if (!batch)
        return;
    for (size_t i = 0; i < BATCH_SIZE; i++)
        sample_clear(&batch->groups[i].sample);
    g_hash_table_unref(batch->seen);
    g_free(batch);
}

size_t sample_batch_count(const Session *session)
{
    return ((size_t)session->recording->samples->len + BATCH_SIZE - 1) / BATCH_SIZE;
}

const Layout *sample_read(Session *session, const SampleRef *ref, Sample *sample)
{
    recording_read_sample(session->recording, ref, sample);
    return image_layout(session->image, ref->pid, recording_sample_map_time(session->recording, ref));
}

const SampleGroup *sample_batch_load(SampleBatch *batch, size_t index, size_t *count)
{
    Session *session = batch->session;
    const GArray *refs = session->recording->samples;
    g_hash_table_remove_all(batch->seen);
    *count = 0;
    for (size_t i = index * BATCH_SIZE; i < MIN(refs->len, (index + 1) * BATCH_SIZE); i++) {
        const SampleRef *ref = &g_array_index(refs, SampleRef, i);
        if (ref->event != batch->event || !selection_has_sample(batch->selection, session->schedule, ref))
            continue;
        SampleGroup *group = &batch->groups[*count];
        group->layout = sample_read(session, ref, &group->sample);
        group->thread = schedule_sample_thread(session->schedule, ref);
        group->hash = hash_sample(&group->sample, group->thread);
        SampleGroup *earlier = g_hash_table_lookup(batch->seen, group);
        if (earlier) {
            earlier->sample.repeat += group->sample.repeat;
        } else {
            g_hash_table_add(batch->seen, group);
            ++*count;
        }
    }
    return batch->groups;
}
