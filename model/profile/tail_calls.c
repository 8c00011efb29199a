#include "model/profile/tail_calls.h"

#define SEVERAL 2 // counting chains stops here, since only a unique chain is used
#define LONGEST_CHAIN 1024

// A function is identified by its first part.
typedef const FunctionRange *FunctionId;

typedef struct {
    uint64_t address;
    FunctionId target;
} SampledBranch;

// The chains of jumps from one function to another.
typedef struct {
    FunctionId from, to;
    unsigned count;           // at most SEVERAL
    SampledBranch first_jump; // valid if `count` is 1
} Chains;

struct TailCalls {
    Target *target;
    GHashTable *calls;    // a call's CodeInstruction * -> GArray of SampledBranch
    GHashTable *jumps;    // FunctionId -> GArray of SampledBranch: the tail calls that leave it
    GHashTable *reached;  // set of FunctionId: the targets of tail calls
    GHashTable *chains;   // set of Chains: the answers so far
    GHashTable *visiting; // set of FunctionId: the search's current path
};

static guint chains_hash(const void *data)
{
    const Chains *chains = data;
    return g_direct_hash(chains->from) * 31 + g_direct_hash(chains->to);
}

static gboolean chains_equal(const void *one, const void *other)
{
    const Chains *a = one, *b = other;
    return a->from == b->from && a->to == b->to;
}

static FunctionId function_at(TailCalls *calls, uint64_t address)
{
    const FunctionRange *range = target_function(calls->target, address);
    return range ? range->first_part : NULL;
}

static void add_branch(GHashTable *table, const void *key, SampledBranch branch)
{
    GArray *branches = g_hash_table_lookup(table, key);
    if (!branches) {
        branches = g_array_new(false, false, sizeof(SampledBranch));
        g_hash_table_insert(table, (void *)key, branches);
    }

    for (guint i = 0; i < branches->len; i++) {
        const SampledBranch *known = &g_array_index(branches, SampledBranch, i);
        if (known->address == branch.address && known->target == branch.target)
            return;
    }
    g_array_append_val(branches, branch);
}

// llvm-profgen compares functions for a direct jump, but parts of functions for an indirect one.
static bool is_tail_call(const CodeInstruction *insn, const FunctionRange *from, const FunctionRange *to)
{
    if (insn->class == INSTRUCTION_JUMP)
        return from->first_part != to->first_part;
    return insn->class == INSTRUCTION_INDIRECT_JUMP && from != to;
}

static void learn_branch(TailCalls *calls, const Counter *counter)
{
    const CodeInstruction *insn = code_map_at(calls->target->code, counter->from);
    if (!insn || insn->class == INSTRUCTION_CONDITIONAL || insn->class == INSTRUCTION_RETURN)
        return;

    const FunctionRange *from = target_function(calls->target, counter->from);
    const FunctionRange *to = target_function(calls->target, counter->to);
    if (!to)
        return;

    SampledBranch branch = {.address = counter->from, .target = to->first_part};
    if (code_instruction_is_call(insn)) {
        add_branch(calls->calls, insn, branch);
    } else if (from && is_tail_call(insn, from, to)) {
        add_branch(calls->jumps, from->first_part, branch);
        g_hash_table_add(calls->reached, (void *)branch.target);
    }
}

TailCalls *tail_calls_new(Target *target, ContextGroups *groups)
{
    TailCalls *calls = g_new(TailCalls, 1);
    *calls = (TailCalls){
        .target = target,
        .calls = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .jumps = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .reached = g_hash_table_new(NULL, NULL),
        .chains = g_hash_table_new_full(chains_hash, chains_equal, g_free, NULL),
        .visiting = g_hash_table_new(NULL, NULL),
    };

    for (guint g = 0; g < groups->items->len; g++) {
        const ContextGroup *group = context_groups_at(groups, g);
        for (size_t i = 0; i < group->branch_count; i++)
            learn_branch(calls, &group->branches[i]);
    }
    return calls;
}

void tail_calls_free(TailCalls *calls)
{
    if (!calls)
        return;
    g_hash_table_unref(calls->calls);
    g_hash_table_unref(calls->jumps);
    g_hash_table_unref(calls->reached);
    g_hash_table_unref(calls->chains);
    g_hash_table_unref(calls->visiting);
    g_free(calls);
}

static unsigned count_chains(TailCalls *calls, FunctionId from, FunctionId to);

// Counts the chains to `to` that begin with one of the branches. If there is just one, `only` is its branch.
static unsigned count_chains_through(TailCalls *calls, const GArray *branches, FunctionId to,
                                     SampledBranch *only)
{
    unsigned total = 0;
    for (guint i = 0; i < branches->len && total < SEVERAL; i++) {
        unsigned count = count_chains(calls, g_array_index(branches, SampledBranch, i).target, to);
        if (count > 0)
            *only = g_array_index(branches, SampledBranch, i);
        total += count;
    }
    return MIN(total, SEVERAL);
}

// Answers are remembered even where a cycle cut the search short. Otherwise it could take exponential time.
static unsigned count_chains(TailCalls *calls, FunctionId from, FunctionId to)
{
    if (from == to)
        return 1;

    Chains chains = {.from = from, .to = to};
    const GArray *jumps = g_hash_table_lookup(calls->jumps, from);
    if (!jumps || g_hash_table_contains(calls->visiting, from) ||
        g_hash_table_size(calls->visiting) >= LONGEST_CHAIN)
        return 0;

    const Chains *known = g_hash_table_lookup(calls->chains, &chains);
    if (known)
        return known->count;

    g_hash_table_add(calls->visiting, (void *)from);
    chains.count = count_chains_through(calls, jumps, to, &chains.first_jump);
    g_hash_table_remove(calls->visiting, from);
    g_hash_table_add(calls->chains, g_memdup2(&chains, sizeof chains));
    return chains.count;
}

void tail_calls_infer(TailCalls *calls, uint64_t site, uint64_t address, GArray *path)
{
    FunctionId to = function_at(calls, address);
    if (!g_hash_table_contains(calls->reached, to))
        return;

    // A call that was seen to lead straight to the function needs no jumps.
    const GArray *callees = g_hash_table_lookup(calls->calls, code_map_at(calls->target->code, site));
    for (guint i = 0; callees && i < callees->len; i++)
        if (g_array_index(callees, SampledBranch, i).target == to)
            return;

    SampledBranch step = {0};
    if (!callees || count_chains_through(calls, callees, to, &step) != 1)
        return;
    while (step.target != to) {
        const Chains *chains = g_hash_table_lookup(calls->chains, &(Chains){.from = step.target, .to = to});
        step = chains->first_jump;
        g_array_append_val(path, step.address);
    }
}
