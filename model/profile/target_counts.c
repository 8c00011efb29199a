#include "model/profile/target_counts.h"

void target_counts_free(TargetCounts *counts)
{
    if (!counts)
        return;
    counted_tree_free(counts->counted);
    target_free(counts->target);
    g_free(counts);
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
