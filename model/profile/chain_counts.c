#include "model/profile/chain_counts.h"

ChainCounts *chain_counts_new(void)
{
    ChainCounts *counts = g_new(ChainCounts, 1);
    *counts = (ChainCounts){
        .tree = context_tree_new(), .ranges = counter_store_new(), .branches = counter_store_new()};
    return counts;
}

void chain_counts_free(ChainCounts *counts)
{
    if (!counts)
        return;
    context_tree_free(counts->tree);
    counter_store_free(counts->ranges);
    counter_store_free(counts->branches);
    g_free(counts);
}

// `ids` maps each context of `from` to the same context in `into`.
static void add_counters(CounterStore *into, const Counters *from, const ContextId *ids)
{
    for (const Counter *counter = from->items; counter < from->items + from->count; counter++)
        counter_store_add(into, ids[counter->context], counter->from, counter->to, counter->count);
}

void chain_counts_add(ChainCounts *into, const CountedTree *from)
{
    g_autofree ContextId *ids = g_new0(ContextId, from->tree->count);
    for (ContextId id = ROOT_CONTEXT + 1; id < from->tree->count; id++) {
        Context wanted = from->tree->contexts[id];
        wanted.parent = ids[wanted.parent];
        ids[id] = context_tree_intern(into->tree, &wanted);
    }

    add_counters(into->ranges, from->ranges, ids);
    add_counters(into->branches, from->branches, ids);
}
