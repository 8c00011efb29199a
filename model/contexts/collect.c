#include "model/contexts/collect.h"

#include "model/contexts/count_calls.h"
#include "model/contexts/count_pt.h"
#include "model/contexts/count_samples.h"
#include "model/contexts/count_time.h"
#include "model/contexts/deep_stacks.h"
#include "model/contexts/narrower.h"
#include "model/contexts/thread_sum.h"

enum {
    UNSUMMED_THREADS = 16, // summing so few would only cost time
    MAX_SUM_SIZE = 1 << 18,
};

static bool count_source(ContextCounts *counts, Session *session, const Selection *selection, Source source,
                         const CountScope *scope, Progress *progress, GError **error)
{
    bool is_time = weight_unit_is_time(scope->unit);
    if (!source.is_pt && (is_time || scope->unit == WEIGHT_CALLS))
        return error_fail(error, "%s: samples do not show %s; that needs PT", session->recording->path,
                          weight_unit_name(scope->unit));

    if (!source.is_pt)
        return count_samples(counts, session, selection, source.event, scope, progress, error);
    if (is_time)
        return count_time(counts, session, selection, scope, progress, error);
    if (scope->unit == WEIGHT_CALLS)
        return count_calls(counts, session, selection, scope, progress, error);
    return count_pt(counts, session, selection, scope, progress, error);
}

typedef struct {
    Narrower *narrower;
    const CountScope *scope;
    const CountsSink *sink;
    ThreadSum *sum; // NULL unless threads may be summed
    size_t seen_parts;
} Finishing;

// Makes a part that a source has counted ready for use.
static void finish_part(const Finishing *finishing, ContextCounts *counts, ThreadCounts *part)
{
    narrower_apply(finishing->narrower, part, counts->unit);

    // Compiler profiles fold recursion by rules of their own.
    if (!finishing->scope->in_binary)
        deep_stacks_fold(part);
    deep_stacks_note(part, counts->notes);
}

// Finishes the part, or moves it to the sum and returns true. Narrowing is slow, so it is left to the sum.
static bool sum_or_finish(Finishing *finishing, ContextCounts *counts, ThreadCounts *part)
{
    bool is_summed = finishing->sum && ++finishing->seen_parts > UNSUMMED_THREADS;
    if (is_summed && !deep_stacks_exist(part->tree) && thread_sum_add(finishing->sum, part))
        return true;

    // Patterns are for the stacks as they ran, so a folded part must not be narrowed again.
    finish_part(finishing, counts, part);
    return is_summed && !finishing->narrower && thread_sum_add(finishing->sum, part);
}

// Puts the sum among the parts.
static void flush_sum(const Finishing *finishing, ContextCounts *counts)
{
    ThreadCounts *part = thread_sum_flush(finishing->sum, counts);
    if (part)
        narrower_apply(finishing->narrower, part, counts->unit);
}

static void finish_parts(void *data, ContextCounts *counts)
{
    Finishing *finishing = data;
    for (guint i = counts->parts->len; i-- > 0;)
        if (sum_or_finish(finishing, counts, &g_array_index(counts->parts, ThreadCounts, i)))
            g_array_remove_index(counts->parts, i);

    if (finishing->sum && thread_sum_size(finishing->sum) > MAX_SUM_SIZE)
        flush_sum(finishing, counts);
    finishing->sink->take(finishing->sink->data, counts);
}

ContextCounts *context_counts_stream(Session *session, const Selection *selection, const CountScope *scope,
                                     const CountsSink *sink, Progress *progress, GError **error)
{
    Source source;
    if (!session_source(session, selection, &source, error))
        return NULL;

    CountScope needed = *scope;
    needed.with_debug_info |= selection->contexts->len > 0;
    g_autoptr(ThreadSum) sum = scope->sums_threads ? thread_sum_new() : NULL;
    g_autoptr(Narrower) narrower = narrower_new(selection, session->image);
    Finishing finishing = {.narrower = narrower, .scope = scope, .sink = sink, .sum = sum};
    g_autoptr(ContextCounts) counts = context_counts_new();
    counts->sink = (CountsSink){.take = finish_parts, .data = &finishing, .in_order = sink->in_order};
    if (!count_source(counts, session, selection, source, &needed, progress, error))
        return NULL;
    context_counts_pass_on(counts);

    counts->sink = *sink;
    if (sum)
        flush_sum(&finishing, counts);
    context_counts_pass_on(counts);
    counts->sink = (CountsSink){0};
    return g_steal_pointer(&counts);
}

static void keep_parts(void *kept, ContextCounts *counts)
{
    context_counts_move_parts(kept, counts);
}

ContextCounts *context_counts_collect(Session *session, const Selection *selection, const CountScope *scope,
                                      Progress *progress, GError **error)
{
    g_autoptr(ContextCounts) kept = context_counts_new();
    CountsSink sink = {.take = keep_parts, .data = kept, .in_order = !scope->sums_threads};
    ContextCounts *counts = context_counts_stream(session, selection, scope, &sink, progress, error);
    if (counts)
        context_counts_move_parts(counts, kept);
    return counts;
}
