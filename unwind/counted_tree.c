#include "unwind/counted_tree.h"

CountedTree *counted_tree_new(void)
{
    CountedTree *counted = g_new(CountedTree, 1);
    *counted = (CountedTree){
        .tree = context_tree_new(),
        .ranges = counters_new(),
        .branches = counters_new(),
        .weights = g_array_new(false, true, sizeof(uint64_t)),
    };
    return counted;
}

void counted_tree_free(CountedTree *counted)
{
    if (!counted)
        return;
    context_tree_free(counted->tree);
    counters_free(counted->ranges);
    counters_free(counted->branches);
    g_array_unref(counted->weights);
    g_free(counted);
}

// `ids` maps each context of `from` to the same context in `into`.
static void add_counters(Counters *into, const Counters *from, const ContextId *ids)
{
    for (const Counter *counter = from->items; counter < from->items + from->count; counter++)
        counters_add(into, ids[counter->context], counter->from, counter->to, counter->count);
}

void counted_tree_merge(CountedTree *into, const CountedTree *from)
{
    g_autofree ContextId *ids = g_new0(ContextId, from->tree->count);
    for (ContextId id = ROOT_CONTEXT + 1; id < from->tree->count; id++) {
        Context wanted = from->tree->contexts[id];
        wanted.parent = ids[wanted.parent];
        ids[id] = context_tree_intern(into->tree, &wanted);
    }

    for (ContextId id = ROOT_CONTEXT; id < from->weights->len; id++)
        counted_tree_weigh(into, ids[id], g_array_index(from->weights, uint64_t, id));
    add_counters(into->ranges, from->ranges, ids);
    add_counters(into->branches, from->branches, ids);
}
