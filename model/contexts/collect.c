#include "model/contexts/collect.h"

#include "model/contexts/count_calls.h"
#include "model/contexts/count_pt.h"
#include "model/contexts/count_samples.h"
#include "model/contexts/count_time.h"
#include "model/contexts/deep_stacks.h"
#include "model/contexts/thread_sum.h"
#include "model/stacks/context_filter.h"
#include "model/stacks/range_split.h"

enum {
    UNSUMMED_THREADS = 16, // summing so few would only cost time
    MAX_SUM_SIZE = 1 << 18,
};

// Adds each selected stretch of the range to `kept`, and returns the weight of those stretches.
static uint64_t keep_pieces(ContextFilter *filter, RangeSplitter *splitter, WeightUnit unit,
                            const Counter *range, Counters *kept)
{
    size_t count;
    const RangePiece *pieces = range_split(splitter, range->from, range->to, &count);
    uint64_t total = 0;
    for (size_t first = 0, end; first < count; first = end + 1) {
        uint64_t weight = 0;
        for (end = first; end < count && context_filter_matches(filter, range->context, pieces[end].from);
             end++)
            weight += range_piece_weight(unit, range, pieces, count, end);
        if (weight > 0)
            counters_add(kept, range->context, pieces[first].from, pieces[end - 1].to,
                         weight_unit_is_time(unit) ? weight : range->count);
        total += weight;
    }
    return total;
}

// Adds what is selected of a range to the part. A context that does not match as a whole may still match in
// the lines or inlined frames of its ranges.
static void narrow_range(ContextFilter *filter, RangeSplitter *splitter, WeightUnit unit,
                         const Counter *range, ThreadCounts *part)
{
    if (context_filter_matches(filter, range->context, NO_PLACE))
        counters_add(part->ranges, range->context, range->from, range->to, range->count);
    else
        part->weights[range->context] += keep_pieces(filter, splitter, unit, range, part->ranges);
}

static void narrow_branch(ContextFilter *filter, const Counter *branch, ThreadCounts *part)
{
    if (context_filter_matches(filter, branch->context, branch->from))
        counters_add(part->branches, branch->context, branch->from, branch->to, branch->count);
}

static void narrow_weights(ContextFilter *filter, RangeSplitter *splitter, WeightUnit unit,
                           ThreadCounts *part)
{
    for (ContextId id = 0; id < part->tree->count; id++)
        if (part->weights[id] > 0 && !context_filter_matches(filter, id, NO_PLACE))
            part->weights[id] = 0;

    g_autoptr(Counters) ranges = part->ranges;
    part->ranges = counters_new();
    for (uint32_t i = 0; i < ranges->count; i++)
        narrow_range(filter, splitter, unit, &ranges->items[i], part);
}

static void narrow_branches(ContextFilter *filter, ThreadCounts *part)
{
    g_autoptr(Counters) branches = part->branches;
    part->branches = counters_new();
    for (uint32_t i = 0; i < branches->count; i++)
        narrow_branch(filter, &branches->items[i], part);
}

// The caller frees the result.
static StoredCounts narrow_stored(ContextFilter *filter, RangeSplitter *splitter, WeightUnit unit,
                                  ThreadCounts *part)
{
    StoredCounts kept = {0};
    for (ContextId id = 0; part->stored.ranges && id < part->tree->count; id++) {
        size_t count;
        const Counter *ranges = counter_store_read(part->stored.ranges, id, &count);
        for (size_t i = 0; i < count; i++)
            narrow_range(filter, splitter, unit, &ranges[i], part);

        const Counter *branches = counter_store_read(part->stored.branches, id, &count);
        for (size_t i = 0; i < count; i++)
            narrow_branch(filter, &branches[i], part);
        stored_counts_relieve(&kept, part->ranges, part->branches);
    }
    return kept;
}

void context_counts_narrow(ContextCounts *counts, const Selection *selection, const Image *image)
{
    if (selection->contexts->len == 0)
        return;

    g_autoptr(RangeSplitter) splitter = range_splitter_new(image, true);
    for (guint i = 0; i < counts->parts->len; i++) {
        ThreadCounts *part = &g_array_index(counts->parts, ThreadCounts, i);
        g_autoptr(ContextFilter) filter = context_filter_new(selection, image, part->tree);
        narrow_weights(filter, splitter, counts->unit, part);
        narrow_branches(filter, part);

        StoredCounts kept = narrow_stored(filter, splitter, counts->unit, part);
        stored_counts_clear(&part->stored);
        part->stored = kept;
    }
}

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
    const Selection *selection;
    const Image *image;
    const CountScope *scope;
    const CountsSink *sink;
    ThreadSum *sum; // NULL unless threads may be summed
    size_t seen_parts;
} Finishing;

// Moves parts to the sum, and puts the sum among them when it has grown large.
static void sum_parts(Finishing *finishing, ContextCounts *counts)
{
    for (guint i = counts->parts->len; i-- > 0;)
        if (++finishing->seen_parts > UNSUMMED_THREADS &&
            thread_sum_add(finishing->sum, &g_array_index(counts->parts, ThreadCounts, i)))
            g_array_remove_index(counts->parts, i);

    if (thread_sum_size(finishing->sum) > MAX_SUM_SIZE)
        thread_sum_flush(finishing->sum, counts);
}

// Makes the parts that a source has counted ready for use.
static void finish_parts(void *data, ContextCounts *counts)
{
    Finishing *finishing = data;
    context_counts_narrow(counts, finishing->selection, finishing->image);
    for (guint i = 0; i < counts->parts->len; i++) {
        // Compiler profiles fold recursion by rules of their own.
        ThreadCounts *part = &g_array_index(counts->parts, ThreadCounts, i);
        if (!finishing->scope->in_binary)
            deep_stacks_fold(part);
        deep_stacks_note(part, counts->notes);
    }

    if (finishing->sum)
        sum_parts(finishing, counts);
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
    Finishing finishing = {
        .selection = selection, .image = session->image, .scope = scope, .sink = sink, .sum = sum};
    g_autoptr(ContextCounts) counts = context_counts_new();
    counts->sink = (CountsSink){.take = finish_parts, .data = &finishing, .in_order = sink->in_order};
    if (!count_source(counts, session, selection, source, &needed, progress, error))
        return NULL;
    context_counts_pass_on(counts);

    // The parts in the sum have been finished.
    counts->sink = *sink;
    if (sum)
        thread_sum_flush(sum, counts);
    context_counts_pass_on(counts);
    counts->sink = (CountsSink){0};
    return g_steal_pointer(&counts);
}

static void keep_parts(void *data, ContextCounts *counts)
{
    ContextCounts *kept = data;
    gsize count;
    g_autofree ThreadCounts *parts = g_array_steal(counts->parts, &count);
    g_array_append_vals(kept->parts, parts, (guint)count);
}

ContextCounts *context_counts_collect(Session *session, const Selection *selection, const CountScope *scope,
                                      Progress *progress, GError **error)
{
    g_autoptr(ContextCounts) kept = context_counts_new();
    CountsSink sink = {.take = keep_parts, .data = kept, .in_order = !scope->sums_threads};
    ContextCounts *counts = context_counts_stream(session, selection, scope, &sink, progress, error);
    if (counts)
        keep_parts(counts, kept);
    return counts;
}
