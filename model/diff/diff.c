#include "model/diff/diff.h"

#include "decode/sorted.h"
#include "model/session/context_pattern.h"

#include <malloc.h>
#include <string.h>

static guint row_hash(const void *key)
{
    const DiffRow *row = key;
    return g_str_hash(row->name) * 31 + g_direct_hash(row->parent);
}

static gboolean row_equal(const void *a, const void *b)
{
    const DiffRow *one = a, *other = b;
    return one->parent == other->parent && g_str_equal(one->name, other->name);
}

static DiffRow *row_for(Diff *diff, const DiffRow *parent, const CallTreeNode *node)
{
    DiffRow wanted = {.name = node->name, .plain_name = node->plain_name, .parent = parent};
    DiffRow *row = g_hash_table_lookup(diff->all_rows, &wanted);
    if (!row) {
        row = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(diff->all_rows, row);
        g_ptr_array_add(diff->rows, row);
    }
    return row;
}

static uint64_t *figure_of(DiffRow *row, bool is_new, WeightUnit unit)
{
    if (unit == WEIGHT_CALLS)
        return is_new ? &row->new_calls : &row->old_calls;
    return is_new ? &row->new_weight : &row->old_weight;
}

static void add_tree(Diff *diff, CallTree *tree, bool is_new, bool by_context)
{
    g_autoptr(GPtrArray) callers = g_ptr_array_new(); // DiffRow, by depth
    for (const CallTreeNode *node = call_tree_next(tree, call_tree_root(tree), true); node;
         node = call_tree_next(tree, node, true)) {
        g_ptr_array_set_size(callers, (gint)node->depth);
        DiffRow *row = row_for(diff, by_context ? callers->pdata[node->depth - 1] : NULL, node);
        g_ptr_array_add(callers, row);
        *figure_of(row, is_new, call_tree_unit(tree)) += node->self;
    }
}

static CallTree *weigh(const DiffSide *side, const DiffSide *other, WeightUnit unit, Progress *progress,
                       GError **error)
{
    CallTreeOptions options = {.unit = unit, .splits_overloads = true, .compared = other->session->image};

    // The count of calls would repeat the notes of the weights.
    Notes *notes = unit == WEIGHT_CALLS ? NULL : side->notes;
    CallTree *tree = call_tree_weigh(side->session, side->selection, options, notes, progress, error);

    // What this pass has freed lies in its threads' arenas, where the next pass may not find it.
    malloc_trim(0);
    return tree;
}

static bool add_weights(Diff *diff, const DiffSide *old, const DiffSide *new, DiffOptions options,
                        Progress *progress, GError **error)
{
    g_autoptr(CallTree) old_tree = weigh(old, new, options.unit, progress, error);
    if (!old_tree)
        return false;
    add_tree(diff, old_tree, false, options.by_context);
    WeightUnit old_unit = call_tree_unit(old_tree);
    uint64_t old_total = call_tree_root(old_tree)->total;
    g_clear_pointer(&old_tree, call_tree_free);

    g_autoptr(CallTree) new_tree = weigh(new, old, options.unit, progress, error);
    if (!new_tree || !diff_check_units(old->session, old_unit, new->session, call_tree_unit(new_tree), error))
        return false;
    add_tree(diff, new_tree, true, options.by_context);

    if (options.unit != WEIGHT_CALLS) {
        diff->unit = old_unit;
        diff->old_total = old_total;
        diff->new_total = call_tree_root(new_tree)->total;
    }
    return true;
}

static uint64_t change_of(const DiffRow *row)
{
    return MAX(row->old_weight, row->new_weight) - MIN(row->old_weight, row->new_weight);
}

static int by_change(const void *a, const void *b)
{
    const DiffRow *one = *(const DiffRow *const *)a, *other = *(const DiffRow *const *)b;
    if (change_of(one) != change_of(other))
        return sorted_compare(change_of(other), change_of(one));
    if (one->new_weight != other->new_weight)
        return sorted_compare(other->new_weight, one->new_weight);
    return strcmp(one->name, other->name);
}

// A row without figures serves only as the caller of others.
static void order_rows(Diff *diff)
{
    guint kept = 0;
    for (guint i = 0; i < diff->rows->len; i++) {
        DiffRow *row = diff->rows->pdata[i];
        if (row->old_weight > 0 || row->new_weight > 0 || row->old_calls > 0 || row->new_calls > 0)
            diff->rows->pdata[kept++] = row;
    }
    g_ptr_array_set_size(diff->rows, (gint)kept);
    g_ptr_array_sort(diff->rows, by_change);
}

bool diff_check_units(const Session *old, WeightUnit old_unit, const Session *new, WeightUnit new_unit,
                      GError **error)
{
    if (old_unit == new_unit)
        return true;
    return error_fail(
        error, "%s counts %s and %s counts %s, which cannot be compared; record both in the same way",
        old->recording->path, weight_unit_name(old_unit), new->recording->path, weight_unit_name(new_unit));
}

Diff *diff_collect(const DiffSide *old, const DiffSide *new, DiffOptions options, Progress *progress,
                   GError **error)
{
    g_autoptr(Diff) diff = g_new0(Diff, 1);
    diff->rows = g_ptr_array_new();
    diff->all_rows = g_hash_table_new_full(row_hash, row_equal, g_free, NULL);

    if (!add_weights(diff, old, new, options, progress, error))
        return NULL;

    diff->has_calls = diff->unit != WEIGHT_SAMPLES && diff->unit != WEIGHT_SAMPLED_INSTRUCTIONS;
    options.unit = WEIGHT_CALLS;
    if (diff->has_calls && !add_weights(diff, old, new, options, progress, error))
        return NULL;

    order_rows(diff);
    return g_steal_pointer(&diff);
}

void diff_free(Diff *diff)
{
    if (!diff)
        return;

    g_ptr_array_unref(diff->rows);
    g_hash_table_unref(diff->all_rows);
    g_free(diff);
}

char *diff_row_context(const DiffRow *row)
{
    size_t count = 0;
    for (const DiffRow *frame = row; frame; frame = frame->parent)
        count++;

    g_autofree const char **names = g_new(const char *, count);
    size_t at = count;
    for (const DiffRow *frame = row; frame; frame = frame->parent)
        names[--at] = frame->name;
    return context_pattern_of_names(names, count);
}

void diff_add_notes(Notes *into, const Notes *notes, const Session *session)
{
    for (size_t i = 0; i < notes_length(notes); i++) {
        const Note *note = notes_at(notes, i);
        if (note->count > 0)
            notes_count(into, note->count, "%s: %s", session->recording->path, note->cause);
        else
            notes_remark(into, "%s: %s", session->recording->path, note->cause);
    }
}
