#include "model/samples/sample_batch.h"

#include "model/samples/sample_selection.h"
#include "model/samples/sample_source.h"
#include "model/work/pipeline.h"

#include <string.h>

#define BATCH_SIZE 4096

typedef struct {
    Session *session;
    const Selection *selection;
    uint32_t event;
    const SampleWork *work;
    Notes *notes;
} BatchRun;

// One worker thread's state, which it reuses for each batch.
typedef struct {
    void *worker;
    SampleSource *source;
    GHashTable *seen; // the set of this batch's groups
    SampleGroup groups[BATCH_SIZE];
} Batch;

static guint group_hash(const void *group)
{
    return ((const SampleGroup *)group)->hash;
}

static gboolean group_equal(const void *one, const void *other)
{
    const SampleGroup *x = one, *y = other;
    const Sample *a = &x->sample, *b = &y->sample;
    if (x->thread != y->thread || x->memory_map != y->memory_map || a->ip != b->ip ||
        a->frame_count != b->frame_count || a->branch_count != b->branch_count)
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

static void *start_batch(void *data)
{
    const BatchRun *run = data;
    Batch *batch = g_new0(Batch, 1);
    batch->worker = run->work->start(run->work->data);
    batch->source = sample_source_new(run->session, run->selection);
    batch->seen = g_hash_table_new(group_hash, group_equal);
    return batch;
}

static void finish_batch(void *data, void *state)
{
    const BatchRun *run = data;
    Batch *batch = state;
    for (size_t i = 0; i < BATCH_SIZE; i++)
        sample_clear(&batch->groups[i].sample);
    g_hash_table_unref(batch->seen);

    sample_source_add_notes(batch->source, run->notes);
    sample_source_free(batch->source);
    run->work->finish(batch->worker);
    g_free(batch);
}

static void *count_batch(void *data, void *state, size_t index)
{
    const BatchRun *run = data;
    Batch *batch = state;
    const GArray *refs = run->session->recording->samples;
    g_hash_table_remove_all(batch->seen);

    size_t count = 0;
    for (size_t i = index * BATCH_SIZE; i < MIN(refs->len, (index + 1) * BATCH_SIZE); i++) {
        const SampleRef *ref = sample_ref_at(run->session, i);
        if (!sample_is_selected(run->session, run->selection, run->event, ref))
            continue;

        SampleGroup *group = &batch->groups[count];
        group->memory_map = sample_source_read(batch->source, ref, &group->sample);
        if (run->work->take) {
            run->work->take(batch->worker, group->memory_map, &group->sample);
            continue;
        }

        group->thread = schedule_sample_thread(run->session->schedule, ref);
        group->hash = hash_sample(&group->sample, group->thread);

        SampleGroup *earlier = g_hash_table_lookup(batch->seen, group);
        if (earlier) {
            earlier->sample.repeat += group->sample.repeat;
        } else {
            g_hash_table_add(batch->seen, group);
            count++;
        }
    }
    if (run->work->take)
        return NULL;
    return run->work->count(run->work->data, batch->worker, batch->groups, count);
}

static bool merge_batch(void *data, size_t index G_GNUC_UNUSED, void *result)
{
    const SampleWork *work = ((const BatchRun *)data)->work;
    work->merge(work->data, result);
    work->free_result(result);
    return true;
}

bool sample_batches_run(Session *session, const Selection *selection, uint32_t event, const SampleWork *work,
                        Notes *notes, Progress *progress, GError **error)
{
    BatchRun run = {.session = session, .selection = selection, .event = event, .work = work, .notes = notes};
    Pipeline pipeline = {
        .count = ((size_t)session->recording->samples->len + BATCH_SIZE - 1) / BATCH_SIZE,
        .data = &run,
        .start = start_batch,
        .finish = finish_batch,
        .produce = count_batch,
        .consume = work->take ? NULL : merge_batch,
        .discard = work->free_result,
    };

    progress_begin(progress, "unwinding", pipeline.count);
    return pipeline_run(&pipeline, session->threads, progress, error);
}
