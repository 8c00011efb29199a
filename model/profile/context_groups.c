#include "model/profile/context_groups.h"

#include "decode/sorted.h"

static GArray *sort_counters(const Counters *counters)
{
    g_autofree Counter *items = counters_sorted(counters);
    GArray *sorted = g_array_sized_new(false, false, sizeof(Counter), counters->count + 1);
    return g_array_append_vals(sorted, items, counters->count);
}

// Advances `at` over the counters of one context, and returns the first of them.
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
    *groups = (ContextGroups){.items = g_array_new(false, false, sizeof(ContextGroup)),
                              .ranges = sort_counters(ranges),
                              .branches = sort_counters(branches)};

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
        if (!target_instruction(target, item->to))
            continue;
        uint64_t from = target_instruction(target, item->from) ? place_address(item->from) : OUTSIDE_ADDRESS;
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

// Where a range begins or ends. A sweep over the boundaries in address order sums the overlapping ranges.
typedef struct {
    uint64_t address;
    uint64_t count;
    bool is_end;
} RangeBoundary;
ASSERT_SORTED_BY(RangeBoundary, address);

static void add_boundaries(GArray *boundaries, uint64_t start, uint64_t end, uint64_t count)
{
    RangeBoundary pair[] = {{.address = start, .count = count},
                            {.address = end, .count = count, .is_end = true}};
    g_array_append_vals(boundaries, pair, 2);
}

static void add_function_boundaries(GArray *boundaries, const ContextGroup *group, Target *target)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < group->range_count; i++) {
        const FunctionRange *range = target_function(target, group->ranges[i].from);
        if (!range || !g_hash_table_add(seen, (void *)range->first_part))
            continue;
        for (const FunctionRange *part = range->first_part; part; part = part->next_part)
            add_boundaries(boundaries, part->start, part->end, 0);
    }
}

GArray *context_group_ranges(const ContextGroup *group, Target *zeros_from)
{
    g_autoptr(GArray) boundaries =
        g_array_sized_new(false, false, sizeof(RangeBoundary), 2 * (guint)group->range_count);
    for (size_t i = 0; i < group->range_count; i++)
        add_boundaries(boundaries, group->ranges[i].from, group->ranges[i].to + 1, group->ranges[i].count);
    if (zeros_from)
        add_function_boundaries(boundaries, group, zeros_from);
    sorted_order(boundaries);

    GArray *disjoint = g_array_sized_new(false, false, sizeof(CountedRange), boundaries->len);
    uint64_t count = 0;
    size_t open_ranges = 0;
    for (guint i = 0; i + 1 < boundaries->len; i++) {
        const RangeBoundary *boundary = &g_array_index(boundaries, RangeBoundary, i);
        if (boundary->is_end) {
            count -= boundary->count;
            open_ranges--;
        } else {
            count += boundary->count;
            open_ranges++;
        }

        CountedRange range = {.first = boundary->address, .last = boundary[1].address - 1, .count = count};
        if (open_ranges > 0 && boundary->address < boundary[1].address)
            g_array_append_val(disjoint, range);
    }
    return disjoint;
}
