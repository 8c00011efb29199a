#include "model/contexts/count_calls.h"

#include "model/contexts/thread_weights.h"
#include "model/pt/walk.h"
#include "model/stacks/hiding.h"

typedef struct {
    ContextCounts *counts;
    const CountScope *scope;
    const Selection *selection;
    const Image *image;
} CallCounting;

// Counts one thread.
typedef struct {
    const CallCounting *job;
    Hiding *hiding;
    ThreadWeights *weights;
} CallCounter;

static void *begin_thread(void *data, uint32_t thread)
{
    const CallCounting *job = data;
    CallCounter *counter = g_new(CallCounter, 1);
    *counter = (CallCounter){
        .job = job, .hiding = hiding_new(job->selection, job->image), .weights = thread_weights_new(thread)};
    return counter;
}

static void *end_thread(void *visitor)
{
    g_autofree CallCounter *counter = visitor;
    hiding_free(counter->hiding);
    return thread_weights_finish(counter->weights, counter->job->scope, counter->job->image);
}

static void take_thread(void *job, void *finished)
{
    thread_weights_pass_on(((CallCounting *)job)->counts, finished);
}

static bool count_slice(void *visitor, const Slice *slice)
{
    CallCounter *counter = visitor;
    const Span *span = slice->span;
    for (const Run *run = span->runs + slice->first_run; run < span->runs + slice->end_run; run++) {
        if (!run->entered || slice_skipped(slice, run) > 0 ||
            hiding_covers_function(counter->hiding, span->tree->contexts[run->context].callee))
            continue;
        WeightTarget target = {.tree = span->tree, .context = run->context, .site = WEIGHT_IN_CODE};
        thread_weights_add(counter->weights, &target, 1);
    }
    return true;
}

bool count_calls(ContextCounts *counts, Session *session, const Selection *selection, const CountScope *scope,
                 Progress *progress, GError **error)
{
    counts->unit = WEIGHT_CALLS;
    CallCounting job = {.counts = counts, .scope = scope, .selection = selection, .image = session->image};
    ThreadWalk walk = {.detail = SPAN_TRANSFERS,
                       .data = &job,
                       .begin = begin_thread,
                       .visit = count_slice,
                       .end = end_thread,
                       .take = take_thread,
                       .discard = (GDestroyNotify)context_counts_free};
    return walk_threads(session, selection, &walk, progress, error);
}
