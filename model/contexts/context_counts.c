#include "model/contexts/context_counts.h"

#include "decode/binary/debug_info.h"

static void clear_part(void *data)
{
    ThreadCounts *part = data;
    g_free(part->weights);
    g_free(part->uncertain);
    counters_free(part->ranges);
    counters_free(part->branches);
    stored_counts_clear(&part->stored);
    context_tree_free(part->owned_tree);
}

ContextCounts *context_counts_new(void)
{
    ContextCounts *counts = g_new0(ContextCounts, 1);
    counts->parts = g_array_new(false, false, sizeof(ThreadCounts));
    g_array_set_clear_func(counts->parts, clear_part);
    counts->notes = notes_new();
    return counts;
}

void context_counts_free(ContextCounts *counts)
{
    if (!counts)
        return;
    g_array_unref(counts->parts);
    notes_free(counts->notes);
    g_free(counts);
}

uint64_t context_counts_total(const ContextCounts *counts)
{
    uint64_t total = 0;
    for (guint i = 0; i < counts->parts->len; i++) {
        const ThreadCounts *part = &g_array_index(counts->parts, ThreadCounts, i);
        for (ContextId context = 0; context < part->tree->count; context++)
            total += part->weights[context];
    }
    return total;
}

static bool is_in_focus(const CountScope *scope, const Image *image, Place place)
{
    return scope->in_binary && place_binary(place) == scope->binary &&
           (scope->function == NO_PLACE || image_function_entry(image, place) == scope->function);
}

bool count_scope_has_range(const CountScope *scope, const Image *image, Place place)
{
    return scope->everywhere || is_in_focus(scope, image, place) ||
           (scope->with_debug_info && debug_info_exists(image_binary(image, place_binary(place))));
}

bool count_scope_has_branch(const CountScope *scope, const Image *image, Place from, Place to)
{
    return is_in_focus(scope, image, from) || is_in_focus(scope, image, to);
}

ThreadCounts *context_counts_add_thread(ContextCounts *counts, uint32_t thread, const ContextTree *tree)
{
    ThreadCounts part = {
        .thread = thread,
        .tree = tree,
        .weights = g_new0(uint64_t, tree->count),
        .ranges = counters_new(),
        .branches = counters_new(),
    };
    g_array_append_val(counts->parts, part);
    return &g_array_index(counts->parts, ThreadCounts, counts->parts->len - 1);
}

ThreadCounts *context_counts_adopt_thread(ContextCounts *counts, uint32_t thread, ContextTree *tree,
                                          ThreadTotals *totals)
{
    ThreadCounts part = {
        .thread = thread,
        .tree = tree,
        .owned_tree = tree,
        .weights = g_array_steal(g_array_set_size(totals->weights, tree->count), NULL),
        .uncertain = g_array_steal(g_array_set_size(totals->uncertain, tree->count), NULL),
        .ranges = g_steal_pointer(&totals->ranges),
        .branches = g_steal_pointer(&totals->branches),
    };
    thread_totals_free(totals);
    g_array_append_val(counts->parts, part);
    return &g_array_index(counts->parts, ThreadCounts, counts->parts->len - 1);
}

uint64_t range_piece_weight(WeightUnit unit, const Counter *range, const RangePiece *pieces, size_t count,
                            size_t index)
{
    if (!weight_unit_is_time(unit))
        return range->count * pieces[index].instructions;

    uint64_t before = 0, all = pieces[index].instructions;
    for (size_t i = 0; i < count; i++) {
        before += i < index ? pieces[i].instructions : 0;
        all += i != index ? pieces[i].instructions : 0;
    }
    // Rounding the running sum makes the pieces add up to the whole.
    return range->count * (before + pieces[index].instructions) / all - range->count * before / all;
}

void context_counts_move_parts(ContextCounts *into, ContextCounts *from)
{
    gsize count;
    g_autofree ThreadCounts *parts = g_array_steal(from->parts, &count);
    g_array_append_vals(into->parts, parts, (guint)count);
}

void context_counts_pass_on(ContextCounts *counts)
{
    if (!counts->sink.take || counts->parts->len == 0)
        return;
    counts->sink.take(counts->sink.data, counts);
    g_array_set_size(counts->parts, 0);
}
