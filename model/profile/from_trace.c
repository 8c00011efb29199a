#include "model/profile/from_trace.h"

#include "model/contexts/collect.h"
#include "model/contexts/context_counts.h"
#include "model/pt/flow_stats.h"

#include <inttypes.h>

// Profiles compress recursion anyway. Past this depth it is folded at once, or it would cost quadratic time.
#define DEEPEST_PLAIN_CHAIN 128

typedef struct {
    TargetCounts *counts;
    const Image *image;
    // By (context, entry, entry): how often a function began, and how many branches from the target led
    // there.
    Counters *entered, *explained;
} Converter;

static ContextId chain_through(ContextTree *chains, ContextId parent, Place site)
{
    uint32_t depth = 0;
    ContextId repeated = ROOT_CONTEXT;
    for (ContextId at = parent; at != ROOT_CONTEXT; at = chains->contexts[at].parent, depth++)
        if (repeated == ROOT_CONTEXT && chains->contexts[at].site == site)
            repeated = at;
    if (depth >= DEEPEST_PLAIN_CHAIN && repeated != ROOT_CONTEXT)
        return repeated;
    return context_tree_intern(chains, &(Context){.site = site, .parent = parent});
}

// The chain of call sites for each of the tree's contexts. The caller frees them.
static ContextId *find_chains(const TargetCounts *counts, const ContextTree *tree)
{
    ContextId *chains = g_new0(ContextId, tree->count);
    g_autofree ContextId *order = context_tree_order(tree);
    for (uint32_t i = 0; counts->has_stacks && i < tree->count; i++) {
        const Context *context = &tree->contexts[order[i]];
        if (order[i] == ROOT_CONTEXT || (context->kind != FRAME_CALL && context->kind != FRAME_TAIL_CALL))
            continue;
        if (tree->contexts[context->parent].flags & CONTEXT_STUB)
            chains[order[i]] = chains[context->parent];
        else if (target_op(counts->target, context->site))
            chains[order[i]] = chain_through(counts->counted->tree, chains[context->parent], context->site);
    }
    return chains;
}

static bool is_entry(const Converter *converter, Place place)
{
    return image_function_entry(converter->image, place) == place;
}

static void add_range(Converter *converter, const Counter *range, ContextId chain)
{
    const Target *target = converter->counts->target;
    if (!target_op(target, range->from) || !target_op(target, range->to))
        return;
    counters_add(converter->counts->counted->ranges, chain, range->from, range->to, range->count);
    if (is_entry(converter, range->from))
        counters_add(converter->entered, chain, range->from, range->from, range->count);
}

static void add_branch(Converter *converter, const Counter *branch, ContextId chain)
{
    const TargetCounts *counts = converter->counts;
    const CodeInstruction *source = target_op(counts->target, branch->from);
    bool arrives = target_op(counts->target, branch->to);
    bool enters = arrives && is_entry(converter, branch->to);
    if (!source && (!arrives || enters))
        return;
    counters_add(counts->counted->branches, source ? chain : ROOT_CONTEXT, branch->from, branch->to,
                 branch->count);
    if (!enters)
        return;
    bool is_loop = !code_instruction_is_call(source) &&
                   image_function_entry(converter->image, branch->from) == branch->to;
    if (counts->has_stacks && !is_loop)
        chain = chain_through(counts->counted->tree, chain, branch->from);
    counters_add(converter->explained, chain, branch->to, branch->to, branch->count);
}

static void add_part(Converter *converter, const ThreadCounts *part)
{
    g_autofree ContextId *chains = find_chains(converter->counts, part->tree);
    for (uint32_t i = 0; i < part->ranges->count; i++)
        add_range(converter, &part->ranges->items[i], chains[part->ranges->items[i].context]);
    for (uint32_t i = 0; i < part->branches->count; i++)
        add_branch(converter, &part->branches->items[i], chains[part->branches->items[i].context]);
    for (ContextId id = 0; part->uncertain && id < part->tree->count; id++)
        converter->counts->has_gaps |= part->uncertain[id] || part->tree->contexts[id].kind == FRAME_GAP;
}

static void subtract(Counters *from, const Counters *counters)
{
    for (const Counter *item = counters->items; item < counters->items + counters->count; item++)
        counters_add(from, item->context, item->from, item->to, -item->count);
}

// A function also begins through a stub, as a signal handler, or called by code that is not selected. Each
// such beginning becomes a branch from outside, so that head counts are exact.
static void add_unexplained_entries(Converter *converter)
{
    subtract(converter->entered, converter->explained);
    // Where contexts were folded or lost, a branch explains a beginning in another context.
    g_autoptr(GHashTable) budgets = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    const Counter *items = converter->entered->items, *end = items + converter->entered->count;
    for (const Counter *item = items; item < end; item++) {
        int64_t *budget = g_hash_table_lookup(budgets, &item->from);
        if (!budget)
            g_hash_table_insert(budgets, (void *)&item->from, budget = g_new0(int64_t, 1));
        *budget += (int64_t)item->count;
    }
    for (const Counter *item = items; item < end; item++) {
        int64_t *budget = g_hash_table_lookup(budgets, &item->from);
        int64_t count = MIN(*budget, (int64_t)item->count);
        if (count <= 0)
            continue;
        *budget -= count;
        counters_add(converter->counts->counted->branches, item->context, NO_PLACE, item->from,
                     (uint64_t)count);
    }
}

// Without a build id, only the gaps can tell: wrong code soon stops fitting the packets.
static bool check_fit(const Target *target, Session *session, const Selection *selection, Progress *progress,
                      GError **error)
{
    const BinaryInfo *info = binary_info(target->binary);
    if (info->is_verified || info->kind != BINARY_FILE)
        return true;
    g_autoptr(FlowStats) stats = flow_stats_collect(session, selection, progress, error);
    if (!stats)
        return false;
    uint64_t misfits = stats->gaps[GAP_WRONG_CODE], own = stats->binaries[target->id].gaps;
    bool is_wrong = own > 0 && misfits > stats->gaps[GAP_OVERFLOW] + stats->gaps[GAP_LOST_TRACE] +
                                             stats->gaps[GAP_BAD_PACKET];
    for (size_t id = 0; is_wrong && id < image_binary_count(session->image); id++) {
        if (stats->binaries[id].gaps <= own)
            continue;
        const BinaryInfo *other = binary_info(image_binary(session->image, (BinaryId)id));
        is_wrong = other->is_verified || other->status != BINARY_FOUND;
    }
    return !is_wrong ||
           error_fail(error,
                      "%s does not match %s: its code does not fit the trace, which breaks off in it %" PRIu64
                      " times, " WRONG_TARGET_REMEDY,
                      info->found_at, session->recording->path, own);
}

bool counts_from_trace(TargetCounts *counts, Session *session, const Selection *selection, Place function,
                       Notes *notes, Progress *progress, GError **error)
{
    CountScope scope = {.in_binary = true, .binary = counts->target->id, .function = function};
    g_autoptr(ContextCounts) context_counts =
        context_counts_collect(session, selection, &scope, progress, error);
    if (!context_counts || !check_fit(counts->target, session, selection, progress, error))
        return false;
    notes_merge(notes, context_counts->notes);
    counts->has_gaps = session->recording->pt.address_filter != NULL;
    g_autoptr(Counters) entered = counters_new();
    g_autoptr(Counters) explained = counters_new();
    Converter converter = {counts, session->image, entered, explained};
    for (guint i = 0; i < context_counts->parts->len; i++)
        add_part(&converter, &g_array_index(context_counts->parts, ThreadCounts, i));
    add_unexplained_entries(&converter);
    return true;
}
