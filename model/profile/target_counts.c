#include "model/profile/target_counts.h"

void target_counts_free(TargetCounts *counts)
{
    if (!counts)
        return;
    counted_tree_free(counts->counted);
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

    const Counters *sources[] = {from->counted->ranges, from->counted->branches};
    Counters *sums[] = {into->counted->ranges, into->counted->branches};
    for (size_t kind = 0; kind < G_N_ELEMENTS(sources); kind++) {
        for (uint32_t i = 0; i < sources[kind]->count; i++) {
            const Counter *item = &sources[kind]->items[i];
            counters_add(sums[kind], ids[item->context], translate(into, from, item->from),
                         translate(into, from, item->to), item->count);
        }
    }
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
