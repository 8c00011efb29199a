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
    Slot *slots; // a ring: the result of piece i waits in slot i % slot_count
    size_t slot_count;

    GMutex lock;
    GCond changed;
    size_t claimed, consumed; // counts of pieces
    bool consuming;           // some thread is in `consume`
    bool stopped;             // `consume` has returned false
} PipelineState;

// Whichever thread finds the next result ready consumes it, so no thread is needed just for that. The caller
// holds the lock.
static void consume_ready(PipelineState *state)
{
    const Pipeline *pipeline = state->pipeline;
    while (!state->consuming && !state->stopped && state->slots[state->consumed % state->slot_count].ready) {
        size_t index = state->consumed;
        Slot *slot = &state->slots[index % state->slot_count];
        state->consuming = true;

        g_mutex_unlock(&state->lock);
        bool wants_more = !pipeline->consume || pipeline->consume(pipeline->data, index, slot->result);
        progress_advance(state->progress, 1);
        g_mutex_lock(&state->lock);

        *slot = (Slot){0};
        state->consumed++;
        state->consuming = false;
        state->stopped |= !wants_more;
        g_cond_broadcast(&state->changed);
    }
}

// Takes the next piece, once its slot is free. False when there is no more to do. The caller holds the lock.
static bool claim(PipelineState *state, size_t *index)
{
    while (!state->stopped && state->claimed - state->consumed == state->slot_count)
        g_cond_wait(&state->changed, &state->lock);
    if (state->stopped || state->claimed == state->pipeline->count || !progress_check(state->progress, NULL))
        return false;

    *index = state->claimed++;
    return true;
}

static void *work(void *data)
{
    PipelineState *state = data;
    const Pipeline *pipeline = state->pipeline;
    void *worker = pipeline->start ? pipeline->start(pipeline->data) : NULL;

    g_mutex_lock(&state->lock);
    for (size_t index = 0; claim(state, &index);) {
        g_mutex_unlock(&state->lock);
        void *result = pipeline->produce(pipeline->data, worker, index);
        g_mutex_lock(&state->lock);
        state->slots[index % state->slot_count] = (Slot){.result = result, .ready = true};
        consume_ready(state);
    }

    if (pipeline->finish)
        pipeline->finish(pipeline->data, worker);
    g_mutex_unlock(&state->lock);
    return NULL;
}

bool pipeline_run(const Pipeline *pipeline, unsigned threads, Progress *progress, GError **error)
{
    size_t helper_count = MAX(MIN(threads, pipeline->count), 1) - 1;
    PipelineState state = {.pipeline = pipeline, .progress = progress};
    state.slot_count = (helper_count + 1) * IN_FLIGHT_PER_THREAD;
    g_autofree Slot *slots = g_new0(Slot, state.slot_count);
    state.slots = slots;
    g_mutex_init(&state.lock);
    g_cond_init(&state.changed);

    // The calling thread works too, so the work gets done however few threads can be started.
    g_autofree GThread **helpers = g_new(GThread *, helper_count);
    for (size_t i = 0; i < helper_count; i++)
        helpers[i] = g_thread_try_new("ptview-work", work, &state, NULL);
    work(&state);
    for (size_t i = 0; i < helper_count; i++)
        if (helpers[i])
            g_thread_join(helpers[i]);

    for (size_t i = 0; i < state.slot_count; i++)
        if (slots[i].result && pipeline->discard)
            pipeline->discard(slots[i].result);
    g_cond_clear(&state.changed);
    g_mutex_clear(&state.lock);

    return progress_check(progress, error);
}
