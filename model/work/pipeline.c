#include "model/work/pipeline.h"

enum {
    IN_FLIGHT_PER_THREAD = 4
};

typedef struct {
    void *result;
    bool ready;
} Slot;

typedef struct {
    const Pipeline *pipeline;
    Progress *progress;
    Slot *slots;
    size_t slot_count;

    GMutex lock;
    GCond changed;
    size_t claimed, consumed;
    bool consuming, stopped;
} Belt;

// Whichever thread finds the next result ready takes it, so no thread only waits. Holds the lock.
static void consume_ready(Belt *belt)
{
    const Pipeline *pipeline = belt->pipeline;
    while (!belt->consuming && !belt->stopped && belt->slots[belt->consumed % belt->slot_count].ready) {
        size_t index = belt->consumed;
        Slot *slot = &belt->slots[index % belt->slot_count];
        belt->consuming = true;
        g_mutex_unlock(&belt->lock);
        bool go_on = !pipeline->consume || pipeline->consume(pipeline->data, index, slot->result);
        progress_advance(belt->progress, 1);
        g_mutex_lock(&belt->lock);
        *slot = (Slot){0};
        belt->consumed++;
        belt->consuming = false;
        belt->stopped |= !go_on;
        g_cond_broadcast(&belt->changed);
    }
}

// Holds the lock.
static bool claim(Belt *belt, size_t *index)
{
    while (!belt->stopped && belt->claimed - belt->consumed == belt->slot_count)
        g_cond_wait(&belt->changed, &belt->lock);
    if (belt->stopped || belt->claimed == belt->pipeline->count || !progress_check(belt->progress, NULL))
        return false;
    *index = belt->claimed++;
    return true;
}

static void *work(void *data)
{
    Belt *belt = data;
    const Pipeline *pipeline = belt->pipeline;
    void *worker = pipeline->start ? pipeline->start(pipeline->data) : NULL;
    g_mutex_lock(&belt->lock);
    for (size_t index = 0; claim(belt, &index);) {
        g_mutex_unlock(&belt->lock);
        void *result = pipeline->produce(pipeline->data, worker, index);
        g_mutex_lock(&belt->lock);
        belt->slots[index % belt->slot_count] = (Slot){.result = result, .ready = true};
        consume_ready(belt);
    }
    if (pipeline->finish)
        pipeline->finish(pipeline->data, worker);
    g_mutex_unlock(&belt->lock);
    return NULL;
}

bool pipeline_run(const Pipeline *pipeline, unsigned threads, Progress *progress, GError **error)
{
    size_t helper_count = MAX(MIN(threads, pipeline->count), 1) - 1;
    Belt belt = {.pipeline = pipeline, .progress = progress};
    belt.slot_count = (helper_count + 1) * IN_FLIGHT_PER_THREAD;
    g_autofree Slot *slots = g_new0(Slot, belt.slot_count);
    belt.slots = slots;
    g_mutex_init(&belt.lock);
    g_cond_init(&belt.changed);

    g_autofree GThread **helpers = g_new(GThread *, helper_count);
    for (size_t i = 0; i < helper_count; i++)
        helpers[i] = g_thread_new("ptview-work", work, &belt);
    work(&belt);
    for (size_t i = 0; i < helper_count; i++)
        g_thread_join(helpers[i]);

    for (size_t i = 0; i < belt.slot_count; i++)
        if (slots[i].result && pipeline->discard)
            pipeline->discard(slots[i].result);
    g_cond_clear(&belt.changed);
    g_mutex_clear(&belt.lock);
    return progress_check(progress, error);
}
