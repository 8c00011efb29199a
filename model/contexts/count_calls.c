#include "model/contexts/count_calls.h"

#include "model/contexts/thread_weights.h"
#include "model/pt/walk.h"
#include "model/stacks/hiding.h"

typedef struct {
    ThreadWeights **threads; // NULL for a thread without flow
    Hiding *hiding;
} CallCounter;

static bool count_slice(void *data, const Slice *slice)
{
    CallCounter *counter = data;
    const Span *span = slice->span;
    if (!counter->threads[span->thread])
        counter->threads[span->thread] = thread_weights_new(span->thread);

    for (const Run *run = span->runs + slice->first_run; run < span->runs + slice->end_run; run++) {
        if (!run->entered || slice_skipped(slice, run) > 0 ||
            hiding_covers_function(counter->hiding, span->tree->contexts[run->context].callee))
            continue;
        WeightTarget target = {.tree = span->tree, .context = run->context, .site = WEIGHT_IN_CODE};
        thread_weights_add(counter->threads[span->thread], &target, 1);
    }
    return true;
}

bool count_calls(ContextCounts *counts, Session *session, const Selection *selection, const CountScope *scope,
                 Progress *progress, GError **error)
{
    uint32_t thread_count = session->schedule->threads->len;
    g_autofree ThreadWeights **threads = g_new0(ThreadWeights *, thread_count);
    g_autoptr(Hiding) hiding = hiding_new(selection, session->image);
    CallCounter counter = {.threads = threads, .hiding = hiding};
    Walk walk = {.needs_stacks = true, .visit = count_slice, .data = &counter};
    bool is_complete = walk_flow(session, selection, &walk, progress, error);

    counts->unit = WEIGHT_CALLS;
    for (uint32_t thread = 0; thread < thread_count; thread++)
        if (threads[thread])
            thread_weights_finish(threads[thread], counts, scope, session->image);
    return is_complete;
}
