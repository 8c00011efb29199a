#include "model/profile/from_trace.h"

#include "model/contexts/collect.h"
#include "model/contexts/context_counts.h"
#include "model/contexts/count_flat.h"
#include "model/pt/flow_stats.h"

#include <inttypes.h>

// Profiles compress recursion anyway. Past this depth it is folded here already, since compressing a deep
// chain takes quadratic time.
#define DEEPEST_PLAIN_CHAIN 128

typedef struct {
    TargetCounts *counts;
    const Image *image;

    // By (chain, a function's entry, that entry again): how often the function's first instruction ran, less
    // the branches from the target that led there. It may be negative.
    CounterStore *surplus;
} ChainConverter;

// The chain `parent`, extended by a call at `site`.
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

// Maps each context of a thread's tree to its chain of call sites in the target. A call from outside the
// target starts again at the root. The caller frees the array.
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
        else if (target_instruction(counts->target, context_known_site(context)))
            chains[order[i]] = chain_through(counts->counted->tree, chains[context->parent], context->site);
    }
    return chains;
}

static bool is_entry(const ChainConverter *converter, Place place)
{
    return image_function_entry(converter->image, place) == place;
}

static void add_range(ChainConverter *converter, const Counter *range, ContextId chain)
{
    const Target *target = converter->counts->target;
    if (!target_instruction(target, range->from) || !target_instruction(target, range->to))
        return;

    counter_store_add(converter->counts->counted->ranges, chain, range->from, range->to, range->count);
    if (is_entry(converter, range->from))
        counter_store_add(converter->surplus, chain, range->from, range->from, range->count);
}

static void add_branch(ChainConverter *converter, const Counter *branch, ContextId chain)
{
    const TargetCounts *counts = converter->counts;
    const CodeInstruction *source = target_instruction(counts->target, branch->from);
    bool arrives = target_instruction(counts->target, branch->to) != NULL;
    bool enters = arrives && is_entry(converter, branch->to);
    // Calls from outside are added later, by add_unexplained_entries().
    if (!source && (!arrives || enters))
        return;

    counter_store_add(counts->counted->branches, source ? chain : ROOT_CONTEXT, branch->from, branch->to,
                      branch->count);
    if (!enters)
        return;

    bool is_loop = !code_instruction_is_call(source) &&
                   image_function_entry(converter->image, branch->from) == branch->to;
    if (counts->has_stacks && !is_loop)
        chain = chain_through(counts->counted->tree, chain, branch->from);
    counter_store_add(converter->surplus, chain, branch->to, branch->to, -branch->count);
}

// `chains` is by context of the part's tree.
static void add_stored(ChainConverter *converter, const ThreadCounts *part, const ContextId *chains)
{
    for (ContextId id = 0; id < part->tree->count; id++) {
        size_t count;
        const Counter *ranges = counter_store_read(part->stored.ranges, id, &count);
        for (size_t i = 0; i < count; i++)
            add_range(converter, &ranges[i], chains[id]);

        const Counter *branches = counter_store_read(part->stored.branches, id, &count);
        for (size_t i = 0; i < count; i++)
            add_branch(converter, &branches[i], chains[id]);
    }
}

static void add_thread(ChainConverter *converter, const ThreadCounts *part)
{
    g_autofree ContextId *chains = find_chains(converter->counts, part->tree);
    if (part->stored.ranges)
        add_stored(converter, part, chains);
    for (uint32_t i = 0; i < part->ranges->count; i++)
        add_range(converter, &part->ranges->items[i], chains[part->ranges->items[i].context]);
    for (uint32_t i = 0; i < part->branches->count; i++)
        add_branch(converter, &part->branches->items[i], chains[part->branches->items[i].context]);
    for (ContextId id = 0; part->uncertain && id < part->tree->count; id++)
        converter->counts->has_gaps |= part->uncertain[id] || part->tree->contexts[id].kind == FRAME_GAP;
}

static void add_threads(void *converter, ContextCounts *counts)
{
    for (guint i = 0; i < counts->parts->len; i++)
        add_thread(converter, &g_array_index(counts->parts, ThreadCounts, i));
}

// A function can also begin through a stub, as a signal handler, or called by code that is not selected. Each
// such beginning becomes a branch from outside, so that head counts are exact.
static void add_unexplained_entries(ChainConverter *converter)
{
    // Where contexts were folded or lost, a branch may explain a beginning in another context. So a function
    // gets no more branches than its balance: its surplus over all contexts.
    g_autoptr(Counters) balances = counters_new();
    counters_merge(balances, counter_store_totals(converter->surplus));

    for (ContextId chain = 0; chain < counter_store_end(converter->surplus); chain++) {
        size_t entry_count;
        const Counter *entries = counter_store_read(converter->surplus, chain, &entry_count);
        for (const Counter *entry = entries; entry < entries + entry_count; entry++) {
            uint32_t index = counters_add(balances, ROOT_CONTEXT, entry->from, entry->to, 0);
            int64_t count = MIN((int64_t)balances->items[index].count, (int64_t)entry->count);
            if (count <= 0)
                continue;

            balances->items[index].count -= (uint64_t)count;
            counter_store_add(converter->counts->counted->branches, chain, NO_PLACE, entry->from,
                              (uint64_t)count);
        }
    }
}

// Whether a binary that could itself be the wrong build has more gaps than the target, and so is the likelier
// cause.
static bool has_likelier_culprit(const Image *image, const FlowStats *stats, uint64_t target_gaps)
{
    for (size_t id = 0; id < image_binary_count(image); id++) {
        if (stats->binaries[id].gaps <= target_gaps)
            continue;
        const BinaryInfo *other = binary_info(image_binary(image, (BinaryId)id));
        if (!other->is_verified && other->status == BINARY_FOUND)
            return true;
    }
    return false;
}

// Checks that the target is the recorded build. Without a build id only the gaps can tell, since wrong code
// soon stops fitting the packets.
static bool check_fit(const Target *target, Session *session, const Selection *selection, Progress *progress,
                      GError **error)
{
    const BinaryInfo *info = binary_info(target->binary);
    if (info->is_verified || info->kind != BINARY_FILE)
        return true;
    g_autoptr(FlowStats) stats = flow_stats_collect(session, selection, progress, error);
    if (!stats)
        return false;

    uint64_t own = stats->binaries[target->id].gaps;
    uint64_t other_causes =
        stats->gaps[GAP_OVERFLOW] + stats->gaps[GAP_LOST_TRACE] + stats->gaps[GAP_BAD_PACKET];
    if (own == 0 || stats->gaps[GAP_WRONG_CODE] <= other_causes ||
        has_likelier_culprit(session->image, stats, own))
        return true;
    return error_fail(error,
                      "%s does not match %s: its code does not fit the trace, which breaks off in it %" PRIu64
                      " times, " WRONG_TARGET_REMEDY,
                      info->found_at, session->recording->path, own);
}

bool counts_from_trace(TargetCounts *counts, Session *session, const Selection *selection, Place function,
                       Notes *notes, Progress *progress, GError **error)
{
    counts->has_gaps = session->recording->pt.address_filter != NULL;
    g_autoptr(CounterStore) surplus = counter_store_new();
    ChainConverter converter = {.counts = counts, .image = session->image, .surplus = surplus};
    CountsSink sink = {.take = add_threads, .data = &converter, .in_order = true};

    CountScope scope = {
        .in_binary = true, .binary = counts->target->id, .function = function, .stores_counters = true};
    g_autoptr(ContextCounts) context_counts = NULL;
    if (counts->has_stacks || selection->contexts->len > 0)
        context_counts = context_counts_stream(session, selection, &scope, &sink, progress, error);
    else
        context_counts = count_flat(session, selection, &scope, progress, error);
    if (!context_counts || !check_fit(counts->target, session, selection, progress, error))
        return false;

    notes_merge(notes, context_counts->notes);
    add_threads(&converter, context_counts); // those that no sink has taken
    add_unexplained_entries(&converter);
    return true;
}
