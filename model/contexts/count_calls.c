#include "model/contexts/count_calls.h"

#include "model/contexts/thread_weights.h"
#include "model/pt/walk.h"
#include "model/stacks/hiding.h"

typedef struct {
    ContextCounts *counts;
    const CountScope *scope;
    const Image *image;
    Hiding *hiding;

    // The walk goes thread after thread.
    uint32_t thread;
    ThreadWeights *weights; // NULL before the first
} CallCounter;

static void end_thread(CallCounter *counter)
{
    if (!counter->weights)
        return;
    thread_weights_finish(g_steal_pointer(&counter->weights), counter->counts, counter->scope,
                          counter->image);
    context_counts_pass_on(counter->counts);
}

static bool count_slice(void *data, const Slice *slice)
{
    CallCounter *counter = data;
    const Span *span = slice->span;
    if (span->thread != counter->thread) {
        end_thread(counter);
        counter->thread = span->thread;
        counter->weights = thread_weights_new(span->thread);
    }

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
    g_autoptr(Hiding) hiding = hiding_new(selection, session->image);
    CallCounter counter = {
        .counts = counts, .scope = scope, .image = session->image, .hiding = hiding, .thread = NO_INDEX};
    counts->unit = WEIGHT_CALLS;

    Walk walk = {.needs_stacks = true, .detail = SPAN_TRANSFERS, .visit = count_slice, .data = &counter};
    bool is_complete = walk_flow(session, selection, &walk, progress, error);
    end_thread(&counter);
    return is_complete;
}
