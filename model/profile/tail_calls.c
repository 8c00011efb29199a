#include "model/profile/tail_calls.h"

#define SEVERAL 2
#define LONGEST_CHAIN 1024

// Functions are known by their first parts.
typedef const FunctionRange *FunctionId;

typedef struct {
    uint64_t address;
    FunctionId target;
} Branch;

// The chains of jumps from one function to another.
typedef struct {
    FunctionId from, to;
    unsigned count;    // at most SEVERAL
    Branch first_jump; // of the only one
} Chains;

struct TailCalls {
    Target *target;
    GHashTable *calls;    // GArray of Branch, by the call's Op
    GHashTable *jumps;    // likewise, by the function that they leave
    GHashTable *reached;  // the functions that a jump leads to
    GHashTable *chains;   // Chains
    GHashTable *visiting; // functions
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

static void add_branch(GHashTable *table, const void *key, Branch branch)
{
    GArray *branches = g_hash_table_lookup(table, key);
    if (!branches)
        g_hash_table_insert(table, (void *)key, branches = g_array_new(false, false, sizeof(Branch)));
    for (guint i = 0; i < branches->len; i++) {
        const Branch *known = &g_array_index(branches, Branch, i);
        if (known->address == branch.address && known->target == branch.target)
            return;
    }
    g_array_append_val(branches, branch);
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
    Branch branch = {counter->from, to->first_part};
    if (code_instruction_is_call(insn)) {
        add_branch(calls->calls, insn, branch);
    } else if (from &&
               (insn->class == INSTRUCTION_JUMP ? from->first_part != to->first_part
                                                : insn->class == INSTRUCTION_INDIRECT_JUMP && from != to)) {
        add_branch(calls->jumps, from->first_part, branch);
        g_hash_table_add(calls->reached, (void *)branch.target);
    }
}

TailCalls *tail_calls_new(Target *target, const ContextGroups *blocks)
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
    for (guint i = 0; i < blocks->branches->len; i++)
        learn_branch(calls, &g_array_index(blocks->branches, Counter, i));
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

// Counts the chains that begin with one of the branches, and sets `only` to the branch of the last.
static unsigned count_chains_through(TailCalls *calls, const GArray *branches, FunctionId to, Branch *only)
{
    unsigned total = 0;
    for (guint i = 0; i < branches->len && total < SEVERAL; i++) {
        unsigned count = count_chains(calls, g_array_index(branches, Branch, i).target, to);
        *only = count ? g_array_index(branches, Branch, i) : *only;
        total += count;
    }
    return MIN(total, SEVERAL);
}

// Answers are kept even where a cycle cut the search short, or it could take exponential time.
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
    const GArray *callees = g_hash_table_lookup(calls->calls, code_map_at(calls->target->code, site));
    for (guint i = 0; callees && i < callees->len; i++)
        if (g_array_index(callees, Branch, i).target == to)
            return;
    Branch step = {0};
    if (!callees || count_chains_through(calls, callees, to, &step) != 1)
        return;
    while (step.target != to) {
        const Chains *chains = g_hash_table_lookup(calls->chains, &(Chains){.from = step.target, .to = to});
        step = chains->first_jump;
        g_array_append_val(path, step.address);
    }
}
