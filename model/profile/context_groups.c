#include "model/profile/context_groups.h"

#include "decode/sorted.h"

static GArray *sort_counters(const Counters *counters)
{
    g_autofree Counter *items = counters_sorted(counters);
    GArray *sorted = g_array_sized_new(false, false, sizeof(Counter), counters->count + 1);
    return g_array_append_vals(sorted, items, counters->count);
}

// Steps over the counters of one context.
static const Counter *take_context(const GArray *counters, guint *at, ContextId context, size_t *count)
{
    guint start = *at;
    while (*at < counters->len && g_array_index(counters, Counter, *at).context == context)
        ++*at;
    *count = *at - start;
    return &g_array_index(counters, Counter, start);
}

static ContextId context_at(const GArray *counters, guint at)
{
    return at < counters->len ? g_array_index(counters, Counter, at).context : UINT32_MAX;
}

ContextGroups *context_groups_new(const Counters *ranges, const Counters *branches)
{
    ContextGroups *groups = g_new(ContextGroups, 1);
    *groups = (ContextGroups){g_array_new(false, false, sizeof(ContextGroup)), sort_counters(ranges),
                              sort_counters(branches)};
    for (guint range = 0, branch = 0; range < ranges->count || branch < branches->count;) {
        ContextGroup group = {
            .context = MIN(context_at(groups->ranges, range), context_at(groups->branches, branch))};
        group.ranges = take_context(groups->ranges, &range, group.context, &group.range_count);
        group.branches = take_context(groups->branches, &branch, group.context, &group.branch_count);
        g_array_append_val(groups->items, group);
    }
    return groups;
}

void context_groups_free(ContextGroups *groups)
{
    if (!groups)
        return;
    g_array_unref(groups->items);
    g_array_unref(groups->ranges);
    g_array_unref(groups->branches);
    g_free(groups);
}

static Counters *regroup(const Target *target, const Counters *counters, const ContextId *contexts)
{
    Counters *result = counters_new();
    for (uint32_t i = 0; i < counters->count; i++) {
        const Counter *item = &counters->items[i];
        if (!target_op(target, item->to))
            continue;
        uint64_t from = target_op(target, item->from) ? place_address(item->from) : OUTSIDE_ADDRESS;
        counters_add(result, contexts ? contexts[item->context] : item->context, from,
                     place_address(item->to), item->count);
    }
    return result;
}

ContextGroups *context_groups_regroup(const TargetCounts *counts, const ContextId *contexts)
{
    g_autoptr(Counters) ranges = regroup(counts->target, counts->counted->ranges, contexts);
    g_autoptr(Counters) branches = regroup(counts->target, counts->counted->branches, contexts);
    return context_groups_new(ranges, branches);
}

ContextGroups *context_groups_flatten(const TargetCounts *counts)
{
    g_autofree ContextId *roots = g_new0(ContextId, counts->counted->tree->count);
    return context_groups_regroup(counts, roots);
}

// Where ranges begin or end.
typedef struct {
    uint64_t address;
    uint64_t count; // wraps where they end
    int32_t cover;
} Edge;

static void add_edges(GArray *edges, uint64_t start, uint64_t end, uint64_t count)
{
    Edge pair[] = {{start, count, 1}, {end, -count, -1}};
    g_array_append_vals(edges, pair, 2);
}

static void add_function_edges(GArray *edges, const ContextGroup *group, Target *target)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < group->range_count; i++) {
        const FunctionRange *range = target_function(target, group->ranges[i].from);
        if (!range || !g_hash_table_add(seen, (void *)range->first_part))
            continue;
        for (const FunctionRange *part = range->first_part; part; part = part->next_part)
            add_edges(edges, part->start, part->end, 0);
    }
}

GArray *context_group_ranges(const ContextGroup *group, Target *zeros_from)
{
    g_autoptr(GArray) edges = g_array_sized_new(false, false, sizeof(Edge), 2 * (guint)group->range_count);
    for (size_t i = 0; i < group->range_count; i++)
        add_edges(edges, group->ranges[i].from, group->ranges[i].to + 1, group->ranges[i].count);
    if (zeros_from)
        add_function_edges(edges, group, zeros_from);
    sorted_order(edges);

    GArray *hits = g_array_sized_new(false, false, sizeof(CountedRange), edges->len);
    uint64_t count = 0;
    int32_t cover = 0;
    for (guint i = 0; i + 1 < edges->len; i++) {
        const Edge *edge = &g_array_index(edges, Edge, i);
        count += edge->count;
        cover += edge->cover;
        CountedRange hit = {edge->address, edge[1].address - 1, count};
        if (cover > 0 && edge->address < edge[1].address)
            g_array_append_val(hits, hit);
    }
    return hits;
}
