#include "model/profile/context_groups.h"

#include "decode/sorted.h"

static bool has_counters(CounterStore *store, ContextId context)
{
    size_t count;
    counter_store_read(store, context, &count);
    return count > 0;
}

ContextGroups *context_groups_new(StoredCounts stored)
{
    ContextGroups *groups = g_new(ContextGroups, 1);
    *groups = (ContextGroups){.items = g_array_new(false, false, sizeof(ContextId)),
                              .stored = stored,
                              .ranges = g_array_sized_new(false, false, sizeof(Counter), 1),
                              .branches = g_array_sized_new(false, false, sizeof(Counter), 1)};

    ContextId end = MAX(counter_store_end(stored.ranges), counter_store_end(stored.branches));
    for (ContextId context = 0; context < end; context++)
        if (has_counters(stored.ranges, context) || has_counters(stored.branches, context))
            g_array_append_val(groups->items, context);
    return groups;
}

void context_groups_free(ContextGroups *groups)
{
    if (!groups)
        return;

    g_array_unref(groups->items);
    stored_counts_clear(&groups->stored);
    g_array_unref(groups->ranges);
    g_array_unref(groups->branches);
    g_free(groups);
}

static int compare_places(const void *one, const void *other)
{
    const Counter *a = one, *b = other;
    return a->from != b->from ? sorted_compare(a->from, b->from) : sorted_compare(a->to, b->to);
}

static void unpack(CounterStore *store, ContextId context, GArray *sorted)
{
    size_t count;
    const Counter *counters = counter_store_read(store, context, &count);
    g_array_set_size(sorted, 0);
    g_array_append_vals(sorted, counters, (guint)count);
    g_array_sort(sorted, compare_places);
}

const ContextGroup *context_groups_at(ContextGroups *groups, size_t index)
{
    ContextId context = g_array_index(groups->items, ContextId, index);
    unpack(groups->stored.ranges, context, groups->ranges);
    unpack(groups->stored.branches, context, groups->branches);
    groups->current = (ContextGroup){.context = context,
                                     .ranges = (const Counter *)groups->ranges->data,
                                     .branches = (const Counter *)groups->branches->data,
                                     .range_count = groups->ranges->len,
                                     .branch_count = groups->branches->len};
    return &groups->current;
}

static void add_by_address(const Target *target, const Counter *items, size_t count, ContextId context,
                           CounterStore *into)
{
    for (const Counter *item = items; item < items + count; item++) {
        if (!target_instruction(target, item->to))
            continue;
        uint64_t from = target_instruction(target, item->from) ? place_address(item->from) : OUTSIDE_ADDRESS;
        counter_store_add(into, context, from, place_address(item->to), item->count);
    }
}

static CounterStore *regroup(const Target *target, CounterStore *store, const ContextId *contexts)
{
    CounterStore *result = counter_store_new();
    for (ContextId id = 0; id < counter_store_end(store); id++) {
        size_t count;
        const Counter *items = counter_store_read(store, id, &count);
        add_by_address(target, items, count, contexts ? contexts[id] : id, result);
    }
    return result;
}

ContextGroups *context_groups_regroup(const TargetCounts *counts, const ContextId *contexts)
{
    return context_groups_new((StoredCounts){
        .ranges = regroup(counts->target, counts->counted->ranges, contexts),
        .branches = regroup(counts->target, counts->counted->branches, contexts),
    });
}

static CounterStore *flatten(const Target *target, const CounterStore *store)
{
    CounterStore *result = counter_store_new();
    const Counters *totals = counter_store_totals(store);
    add_by_address(target, totals->items, totals->count, ROOT_CONTEXT, result);
    return result;
}

ContextGroups *context_groups_flatten(const TargetCounts *counts)
{
    return context_groups_new((StoredCounts){
        .ranges = flatten(counts->target, counts->counted->ranges),
        .branches = flatten(counts->target, counts->counted->branches),
    });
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
