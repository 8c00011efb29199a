#include "model/contexts/collect.h"

#include "model/contexts/count_pt.h"
#include "model/contexts/count_samples.h"
#include "model/stacks/context_filter.h"
#include "model/stacks/range_split.h"

// Adds each selected stretch of the range to `kept`, and returns the weight of those stretches.
static uint64_t keep_pieces(ContextFilter *filter, RangeSplitter *splitter, const Counter *range,
                            Counters *kept)
{
    size_t count;
    const RangePiece *pieces = range_split(splitter, range->from, range->to, &count);
    uint64_t instructions = 0;
    for (size_t first = 0, end; first < count; first = end + 1) {
        for (end = first; end < count && context_filter_matches(filter, range->context, pieces[end].from);
             end++)
            instructions += pieces[end].instructions;
        if (end > first)
            counters_add(kept, range->context, pieces[first].from, pieces[end - 1].to, range->count);
    }
    return instructions * range->count;
}

// A context that does not match as a whole may still match in the lines or inlined frames of its ranges.
static void narrow_weights(ContextFilter *filter, RangeSplitter *splitter, ThreadCounts *part)
{
    for (ContextId id = 0; id < part->tree->count; id++)
        if (part->weights[id] > 0 && !context_filter_matches(filter, id, NO_PLACE))
            part->weights[id] = 0;

    g_autoptr(Counters) ranges = part->ranges;
    part->ranges = counters_new();
    for (uint32_t i = 0; i < ranges->count; i++) {
        const Counter *range = &ranges->items[i];
        if (context_filter_matches(filter, range->context, NO_PLACE))
            counters_add(part->ranges, range->context, range->from, range->to, range->count);
        else
            part->weights[range->context] += keep_pieces(filter, splitter, range, part->ranges);
    }
}

static void narrow_branches(ContextFilter *filter, ThreadCounts *part)
{
    g_autoptr(Counters) branches = part->branches;
    part->branches = counters_new();
    for (uint32_t i = 0; i < branches->count; i++) {
        const Counter *branch = &branches->items[i];
        if (context_filter_matches(filter, branch->context, branch->from))
            counters_add(part->branches, branch->context, branch->from, branch->to, branch->count);
    }
}

void context_counts_narrow(ContextCounts *counts, const Selection *selection, const Image *image)
{
    if (selection->contexts->len == 0)
        return;

    g_autoptr(RangeSplitter) splitter = range_splitter_new(image, true);
    for (guint i = 0; i < counts->parts->len; i++) {
        ThreadCounts *part = &g_array_index(counts->parts, ThreadCounts, i);
        g_autoptr(ContextFilter) filter = context_filter_new(selection, image, part->tree);
        narrow_weights(filter, splitter, part);
        narrow_branches(filter, part);
    }
}

ContextCounts *context_counts_collect(Session *session, const Selection *selection, const CountScope *scope,
                                      Progress *progress, GError **error)
{
    Source source;
    if (!session_source(session, selection, &source, error))
        return NULL;

    bool has_patterns = selection->contexts->len > 0;
    CountScope needed = *scope;
    needed.with_debug_info |= has_patterns;
    g_autoptr(ContextCounts) counts = context_counts_new();
    bool is_complete;
    if (source.is_pt)
        is_complete = count_pt(counts, session, selection, &needed, progress, error);
    else
        is_complete = count_samples(counts, session, selection, source.event, &needed, progress, error);
    if (!is_complete)
        return NULL;

    if (has_patterns)
        context_counts_narrow(counts, selection, session->image);
    return g_steal_pointer(&counts);
}
