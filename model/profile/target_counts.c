#include "model/profile/target_counts.h"

void target_counts_free(TargetCounts *counts)
{
    if (!counts)
        return;
    chain_counts_free(counts->counted);
    target_free(counts->target);
    g_free(counts);
}

// Each session numbers its binaries anew. Of the other binaries, it only matters that they are not the
// target.
static Place translate(const TargetCounts *into, const TargetCounts *from, Place place)
{
    if (place_binary(place) != from->target->id)
        return NO_PLACE;
    return place_make(into->target->id, place_address(place));
}

// `ids` maps each context of `from` to the same context in `into`.
static void add_translated(CounterStore *sum, CounterStore *source, const ContextId *ids,
                           const TargetCounts *into, const TargetCounts *from)
{
    for (ContextId id = 0; id < counter_store_end(source); id++) {
        size_t count;
        const Counter *items = counter_store_read(source, id, &count);
        for (const Counter *item = items; item < items + count; item++)
            counter_store_add(sum, ids[id], translate(into, from, item->from),
                              translate(into, from, item->to), item->count);
    }
}

void target_counts_add(TargetCounts *into, const TargetCounts *from)
{
    g_assert(into->is_exact == from->is_exact && into->has_stacks == from->has_stacks);
    into->has_gaps |= from->has_gaps;

    const ContextTree *tree = from->counted->tree;
    g_autofree ContextId *ids = g_new0(ContextId, tree->count);
    for (ContextId id = ROOT_CONTEXT + 1; id < tree->count; id++) {
        Context call = {.site = translate(into, from, tree->contexts[id].site),
                        .parent = ids[tree->contexts[id].parent]};
        ids[id] = context_tree_intern(into->counted->tree, &call);
    }

    add_translated(into->counted->ranges, from->counted->ranges, ids, into, from);
    add_translated(into->counted->branches, from->counted->branches, ids, into, from);
}

void context_sites(const ContextTree *tree, ContextId context, GArray *sites)
{
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(ContextId));
    context_tree_path(tree, context, NULL, NULL, path);

    g_array_set_size(sites, path->len);
    for (guint i = 0; i < path->len; i++) {
        ContextId call = g_array_index(path, ContextId, path->len - 1 - i);
        g_array_index(sites, uint64_t, i) = place_address(tree->contexts[call].site);
    }
}
