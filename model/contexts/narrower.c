#include "model/contexts/narrower.h"

#include "model/stacks/context_filter.h"
#include "model/stacks/range_split.h"

struct Narrower {
    ContextFilter *filter;
    RangeSplitter *splitter;
};

Narrower *narrower_new(const Selection *selection, const Image *image)
{
    if (selection->contexts->len == 0)
        return NULL;

    Narrower *narrower = g_new(Narrower, 1);
    *narrower = (Narrower){.filter = context_filter_new(selection, image, NULL),
                           .splitter = range_splitter_new(image, true)};
    return narrower;
}

void narrower_free(Narrower *narrower)
{
    if (!narrower)
        return;
    context_filter_free(narrower->filter);
    range_splitter_free(narrower->splitter);
    g_free(narrower);
}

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

void narrower_apply(Narrower *narrower, ThreadCounts *part, WeightUnit unit)
{
    if (!narrower)
        return;

    context_filter_use_tree(narrower->filter, part->tree);
    narrow_weights(narrower->filter, narrower->splitter, unit, part);
    narrow_branches(narrower->filter, part);

    StoredCounts kept = narrow_stored(narrower->filter, narrower->splitter, unit, part);
    stored_counts_clear(&part->stored);
    part->stored = kept;
}
