#include "model/contexts/thread_sum.h"

enum {
    MAX_SUMMED_CONTEXTS = 1 << 15, // of one part
};

#define NOT_NEEDED UINT32_MAX

struct ThreadSum {
    ContextTree *tree;
    ThreadTotals *totals;
};

ThreadSum *thread_sum_new(void)
{
    ThreadSum *sum = g_new(ThreadSum, 1);
    *sum = (ThreadSum){.tree = context_tree_new(), .totals = thread_totals_new()};
    return sum;
}

void thread_sum_free(ThreadSum *sum)
{
    if (!sum)
        return;
    context_tree_free(sum->tree);
    thread_totals_free(sum->totals);
    g_free(sum);
}

// Interning would not keep a merged call site apart from the plain one of another thread.
static bool can_be_summed(const ContextTree *tree)
{
    if (tree->count > MAX_SUMMED_CONTEXTS)
        return false;
    for (ContextId id = 0; id < tree->count; id++)
        if (tree->contexts[id].is_merged)
            return false;
    return true;
}

// Maps each context with weight in or below it to the sum's, and the others to NOT_NEEDED. The caller frees
// the array.
static ContextId *add_contexts(ThreadSum *sum, const ThreadCounts *part)
{
    const ContextTree *tree = part->tree;
    ContextId *ids = g_new(ContextId, tree->count);
    for (ContextId id = 0; id < tree->count; id++)
        ids[id] = id == ROOT_CONTEXT ? ROOT_CONTEXT : NOT_NEEDED;

    g_autofree ContextId *path = g_new(ContextId, tree->count);
    for (ContextId id = 0; id < tree->count; id++) {
        size_t length = 0;
        for (ContextId at = id; part->weights[id] > 0 && ids[at] == NOT_NEEDED;
             at = tree->contexts[at].parent)
            path[length++] = at;

        while (length-- > 0) {
            Context context = tree->contexts[path[length]];
            context.parent = ids[context.parent];
            ids[path[length]] = context_tree_intern(sum->tree, &context);
        }
    }
    return ids;
}

// Threads that run alike list their ranges in the same order, so the item after the last one is tried first.
static void add_ranges(Counters *sum, const Counters *ranges, const ContextId *ids)
{
    uint32_t next = 0;
    for (const Counter *range = ranges->items; range < ranges->items + ranges->count; range++) {
        ContextId context = ids[range->context];
        if (context == NOT_NEEDED)
            continue;

        Counter *guess = &sum->items[next];
        if (next < sum->count && guess->from == range->from && guess->to == range->to &&
            guess->context == context)
            guess->count += range->count;
        else
            next = counters_add(sum, context, range->from, range->to, range->count);
        next++;
    }
}

bool thread_sum_add(ThreadSum *sum, const ThreadCounts *part)
{
    if (!can_be_summed(part->tree))
        return false;

    g_autofree ContextId *ids = add_contexts(sum, part);
    ThreadTotals *totals = sum->totals;
    g_array_set_size(totals->weights, sum->tree->count);
    g_array_set_size(totals->uncertain, sum->tree->count);
    for (ContextId id = 0; id < part->tree->count; id++) {
        if (ids[id] == NOT_NEEDED)
            continue;
        g_array_index(totals->weights, uint64_t, ids[id]) += part->weights[id];
        g_array_index(totals->uncertain, bool, ids[id]) |= part->uncertain && part->uncertain[id];
    }

    add_ranges(totals->ranges, part->ranges, ids);
    return true;
}

size_t thread_sum_size(const ThreadSum *sum)
{
    return (size_t)sum->tree->count + sum->totals->ranges->count;
}

ThreadCounts *thread_sum_flush(ThreadSum *sum, ContextCounts *counts)
{
    if (sum->totals->weights->len == 0)
        return NULL;

    context_tree_seal(sum->tree);
    ThreadCounts *part = context_counts_adopt_thread(counts, NO_INDEX, sum->tree, sum->totals);
    *sum = (ThreadSum){.tree = context_tree_new(), .totals = thread_totals_new()};
    return part;
}
