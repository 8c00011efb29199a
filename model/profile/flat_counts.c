#include "model/profile/flat_counts.h"

// The branches that leave from one address or arrive at it.
typedef struct {
    uint64_t address;
    uint64_t taken, returns, calls;
} BranchSums;

static BranchSums *sums_at(FlatCounts *flat, uint64_t address)
{
    BranchSums *sums = g_hash_table_lookup(flat->sums, &address);
    if (!sums) {
        sums = g_new0(BranchSums, 1);
        sums->address = address;
        g_hash_table_add(flat->sums, sums);
    }
    return sums;
}

// The branches of all contexts, with plain addresses.
static GArray *flatten_branches(const TargetCounts *counts)
{
    const Counters *branches = counter_store_totals(counts->counted->branches);
    g_autoptr(Counters) summed = counters_new();
    for (uint32_t i = 0; i < branches->count; i++) {
        const Counter *branch = &branches->items[i];
        bool leaves_target = target_instruction(counts->target, branch->from) != NULL;
        bool arrives_in_binary = place_binary(branch->to) == counts->target->id;
        counters_add(summed, ROOT_CONTEXT, leaves_target ? place_address(branch->from) : OUTSIDE_ADDRESS,
                     arrives_in_binary ? place_address(branch->to) : OUTSIDE_ADDRESS, branch->count);
    }

    g_autofree Counter *sorted = counters_sorted(summed);
    return g_array_append_vals(g_array_new(false, false, sizeof(Counter)), sorted, summed->count);
}

static void sum_branch(FlatCounts *flat, const Counter *branch)
{
    const Target *target = flat->target;
    const CodeInstruction *source = NULL;
    if (branch->from != OUTSIDE_ADDRESS) {
        source = code_map_at(target->code, branch->from);
        sums_at(flat, branch->from)->taken += branch->count;
    }
    if (branch->to == OUTSIDE_ADDRESS)
        return;

    BranchSums *arrivals = sums_at(flat, branch->to);
    if (!source || source->class == INSTRUCTION_RETURN)
        arrivals->returns += branch->count;

    bool is_loop =
        source && !code_instruction_is_call(source) && target_entry(target, branch->from) == branch->to;
    if (!is_loop)
        arrivals->calls += branch->count;
}

FlatCounts *flat_counts_new(const TargetCounts *counts)
{
    g_autoptr(ContextGroups) groups = context_groups_flatten(counts);
    g_assert(groups->items->len == 1);

    FlatCounts *flat = g_new(FlatCounts, 1);
    *flat = (FlatCounts){
        .target = counts->target,
        .ranges = context_group_ranges(context_groups_at(groups, 0), NULL),
        .branches = flatten_branches(counts),
        .sums = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
    };
    for (guint i = 0; i < flat->branches->len; i++)
        sum_branch(flat, &g_array_index(flat->branches, Counter, i));
    return flat;
}

void flat_counts_free(FlatCounts *flat)
{
    if (!flat)
        return;
    g_array_unref(flat->ranges);
    g_array_unref(flat->branches);
    g_hash_table_unref(flat->sums);
    g_free(flat);
}

uint64_t flat_counts_runs(const FlatCounts *flat, uint64_t address)
{
    const CountedRange *range = sorted_floor(flat->ranges, address);
    return range && address <= range->last ? range->count : 0;
}

static BranchSums find_sums(const FlatCounts *flat, uint64_t address)
{
    const BranchSums *sums = g_hash_table_lookup(flat->sums, &address);
    return sums ? *sums : (BranchSums){0};
}

uint64_t flat_counts_taken(const FlatCounts *flat, uint64_t address)
{
    return find_sums(flat, address).taken;
}

uint64_t flat_counts_returns(const FlatCounts *flat, uint64_t address)
{
    return find_sums(flat, address).returns;
}

uint64_t flat_counts_calls(const FlatCounts *flat, uint64_t entry)
{
    return find_sums(flat, entry).calls;
}
