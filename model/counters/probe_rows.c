#include "model/counters/probe_rows.h"

#include "decode/elf/symbol_name.h"
#include "decode/sorted.h"
#include "model/profile/by_probe.h"
#include "model/profile/probe_contexts.h"
#include "model/profile/target_choice.h"
#include "model/profile/target_collect.h"

#include <string.h>

static void row_clear(void *row)
{
    g_free(((ProbeRow *)row)->context);
}

static bool is_wanted(const ProbeQuery *query, const Probe *probe)
{
    const char *symbol = probe->node->function->name;
    return !query->function || strcmp(query->function, symbol) == 0 ||
           strcmp(query->function, symbol_display_name(symbol)) == 0;
}

static ProbeRow *add_row(GArray *rows, const Probe *probe, uint64_t count)
{
    const char *symbol = probe->node->function->name;
    ProbeRow row = {
        .function = symbol_display_name(symbol),
        .symbol = symbol,
        .index = probe->index,
        .discriminator = probe->discriminator,
        .kind = probe->kind,
        .count = count,
        .is_covered = true,
    };
    g_array_append_val(rows, row);
    return &g_array_index(rows, ProbeRow, rows->len - 1);
}

static void add_summed(GArray *rows, const TargetCounts *counts, const ProbeQuery *query)
{
    g_autoptr(ContextGroups) groups = context_groups_flatten(counts);
    g_autoptr(GArray) hits = context_group_probe_hits(context_groups_at(groups, 0), counts->target, true);
    for (guint i = 0; i < hits->len; i++) {
        const ProbeHit *hit = &g_array_index(hits, ProbeHit, i);
        if (is_wanted(query, hit->probe))
            add_row(rows, hit->probe, hit->count);
    }
}

// Adds the rows of the current group. Each body that ran in it lists all of its probes, with 0 for those not
// hit.
static void add_group(GArray *rows, ProbeContexts *contexts, const GArray *hits, const ProbeQuery *query)
{
    g_autoptr(GHashTable) ran = g_hash_table_new(NULL, NULL); // set of ProbeNode *
    for (guint i = 0; i < hits->len; i++)
        if (g_array_index(hits, ProbeHit, i).count)
            g_hash_table_add(ran, (void *)g_array_index(hits, ProbeHit, i).probe->node);

    for (guint i = 0; i < hits->len; i++) {
        const ProbeHit *hit = &g_array_index(hits, ProbeHit, i);
        if (!g_hash_table_contains(ran, hit->probe->node) || !is_wanted(query, hit->probe))
            continue;

        bool is_truncated;
        const GArray *sites = probe_contexts_sites(contexts, hit->probe, &is_truncated);
        GString *context = g_string_new(NULL);
        sites_append(context, (const Site *)sites->data, sites->len);
        add_row(rows, hit->probe, hit->count)->context = g_string_free(context, false);
    }
}

static void add_by_context(GArray *rows, const TargetCounts *counts, const ProbeQuery *query)
{
    g_autoptr(ProbeContexts) contexts = probe_contexts_new(counts, true);
    ContextGroups *groups = probe_contexts_groups(contexts);
    for (guint b = 0; b < groups->items->len; b++) {
        const ContextGroup *group = context_groups_at(groups, b);
        probe_contexts_enter(contexts, group);
        g_autoptr(GArray) hits = context_group_probe_hits(group, counts->target, true);
        add_group(rows, contexts, hits, query);
    }
}

// Lists the probes of a function that was asked for but never ran.
static void add_unseen(GArray *rows, const TargetCounts *counts, const ProbeQuery *query)
{
    const GArray *probes = counts->target->probes->probes;
    for (guint i = 0; i < probes->len; i++)
        if (is_wanted(query, &g_array_index(probes, Probe, i)))
            add_row(rows, &g_array_index(probes, Probe, i), 0)->is_covered =
                counts->is_exact && !counts->has_gaps;
}

static int compare_rows(const void *one, const void *other)
{
    const ProbeRow *a = one, *b = other;
    if (a->symbol != b->symbol)
        return a->function != b->function ? strcmp(a->function, b->function) : strcmp(a->symbol, b->symbol);

    int order = g_strcmp0(a->context, b->context);
    if (order)
        return order;
    return sorted_compare(location_make(a->index, a->discriminator),
                          location_make(b->index, b->discriminator));
}

// Sorts the rows, and sums the rows of one probe.
static void merge_copies(GArray *rows)
{
    g_array_sort(rows, compare_rows);

    ProbeRow *items = (ProbeRow *)rows->data;
    guint kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        ProbeRow row = items[i];
        items[i].context = NULL; // `row` owns it now
        if (kept && compare_rows(&items[kept - 1], &row) == 0) {
            items[kept - 1].count += row.count;
            row_clear(&row);
        } else {
            items[kept++] = row;
        }
    }
    g_array_set_size(rows, kept);
}

static bool check_probes(Session *session, Binary *binary, GError **error)
{
    if (!target_check(session, binary, error))
        return false;
    if (!probe_table_exists(binary))
        return error_fail(
            error,
            "%s has no pseudo probes; build it with clang -fpseudo-probe-for-profiling, or get counts "
            "by line from export --format llvm",
            binary_info(binary)->found_at);
    return true;
}

GArray *probe_rows_collect(Session *session, const Selection *selection, const ProbeQuery *query,
                           Notes *notes, Progress *progress, GError **error)
{
    TargetQuery wanted = {.binary = target_choose(session, selection, query->target, error),
                          .with_stacks = query->by_context};
    if (!wanted.binary || !check_probes(session, wanted.binary, error))
        return NULL;

    g_autoptr(TargetCounts) counts =
        target_counts_collect(session, selection, &wanted, notes, progress, error);
    if (!counts || !target_counts_check_filled(counts, session, selection, error))
        return NULL;

    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(ProbeRow));
    g_array_set_clear_func(rows, row_clear);
    if (query->by_context)
        add_by_context(rows, counts, query);
    else
        add_summed(rows, counts, query);
    if (query->function && !rows->len)
        add_unseen(rows, counts, query);
    merge_copies(rows);
    if (rows->len > 0)
        return g_steal_pointer(&rows);

    const char *path = binary_info(wanted.binary)->found_at;
    if (query->function)
        error_fail(error,
                   "%s has no probes in a function named %s; leave out --function to list those that ran",
                   path, query->function);
    else
        target_fail_undescribed(counts->target, error);
    return NULL;
}
