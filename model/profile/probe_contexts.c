#include "model/profile/probe_contexts.h"

#include "model/profile/tail_calls.h"

struct ProbeContexts {
    Target *target;
    ContextTree *chains; // the compressed chains of calls, to which the groups' contexts refer
    ContextGroups *groups;
    TailCalls *tail_calls; // NULL if none are inferred

    // Of the current group.
    GArray *calls;   // uint64_t: the addresses of its calls
    GArray *callers; // Site: the frames of those calls
    bool is_truncated;

    // Scratch.
    GArray *jumps; // uint64_t
    GArray *sites; // Site
};

// Maps each context of `tree` to its compressed chain. The caller frees the array.
static ContextId *compress_chains(ProbeContexts *contexts, const ContextTree *tree)
{
    ContextId *compressed = g_new0(ContextId, tree->count);
    for (ContextId id = ROOT_CONTEXT + 1; id < tree->count; id++) {
        context_sites(tree, id, contexts->calls);
        g_array_set_size(contexts->sites, contexts->calls->len);
        Site *sites = (Site *)contexts->sites->data;
        for (guint i = 0; i < contexts->calls->len; i++)
            sites[i] = (Site){.location = g_array_index(contexts->calls, uint64_t, i)};
        sites_compress(contexts->sites);

        for (guint i = 0; i < contexts->sites->len; i++) {
            Context call = {.site = place_make(contexts->target->id, sites[i].location),
                            .parent = compressed[id]};
            compressed[id] = context_tree_intern(contexts->chains, &call);
        }
    }
    return compressed;
}

ProbeContexts *probe_contexts_new(const TargetCounts *counts, bool infer_tail_calls)
{
    ProbeContexts *contexts = g_new(ProbeContexts, 1);
    *contexts = (ProbeContexts){
        .target = counts->target,
        .chains = context_tree_new(),
        .calls = g_array_new(false, false, sizeof(uint64_t)),
        .jumps = g_array_new(false, false, sizeof(uint64_t)),
        .callers = g_array_new(false, false, sizeof(Site)),
        .sites = g_array_new(false, false, sizeof(Site)),
    };

    g_autofree ContextId *compressed = compress_chains(contexts, counts->counted->tree);
    contexts->groups = context_groups_regroup(counts, compressed);
    if (infer_tail_calls && !counts->is_exact)
        contexts->tail_calls = tail_calls_new(counts->target, contexts->groups);
    return contexts;
}

void probe_contexts_free(ProbeContexts *contexts)
{
    if (!contexts)
        return;
    context_tree_free(contexts->chains);
    context_groups_free(contexts->groups);
    tail_calls_free(contexts->tail_calls);
    g_array_unref(contexts->calls);
    g_array_unref(contexts->jumps);
    g_array_unref(contexts->callers);
    g_array_unref(contexts->sites);
    g_free(contexts);
}

ContextGroups *probe_contexts_groups(const ProbeContexts *contexts)
{
    return contexts->groups;
}

// Appends the frames into which the node is inlined. A call site without a probe index drops the frames above
// it.
static void append_inliners(GArray *sites, const ProbeNode *node)
{
    if (!node->parent)
        return;

    append_inliners(sites, node->parent);
    Site site = {.name = node->parent->function->name, .location = location_make(node->call_index, 0)};
    if (node->call_index)
        g_array_append_val(sites, site);
    else
        g_array_set_size(sites, 0);
}

static void append_probe(GArray *sites, const Probe *probe)
{
    append_inliners(sites, probe->node);
    Site site = {.name = probe->node->function->name, .location = location_make(probe->index, 0)};
    g_array_append_val(sites, site);
}

// Appends the frames of the call at `address`. A call without a probe drops all frames so far, and gives
// false.
static bool append_call(const ProbeContexts *contexts, GArray *sites, uint64_t address)
{
    const Probe *probe = target_call_probe(contexts->target, address);
    if (!probe) {
        g_array_set_size(sites, 0);
        return false;
    }
    append_probe(sites, probe);
    return true;
}

// Appends the frames of the tail calls inferred between the group's call number `call` and `address`. Returns
// false if one of them truncated the context.
static bool append_tail_calls(ProbeContexts *contexts, GArray *sites, guint call, uint64_t address)
{
    if (!contexts->tail_calls)
        return true;

    g_array_set_size(contexts->jumps, 0);
    tail_calls_infer(contexts->tail_calls, g_array_index(contexts->calls, uint64_t, call), address,
                     contexts->jumps);
    bool is_whole = true;
    for (guint i = 0; i < contexts->jumps->len; i++)
        is_whole &= append_call(contexts, sites, g_array_index(contexts->jumps, uint64_t, i));
    return is_whole;
}

const GArray *probe_contexts_enter(ProbeContexts *contexts, const ContextGroup *group)
{
    context_sites(contexts->chains, group->context, contexts->calls);
    g_array_set_size(contexts->callers, 0);
    contexts->is_truncated = false;

    for (guint i = 0; i < contexts->calls->len; i++) {
        uint64_t address = g_array_index(contexts->calls, uint64_t, i);
        if (i > 0)
            contexts->is_truncated |= !append_tail_calls(contexts, contexts->callers, i - 1, address);
        contexts->is_truncated |= !append_call(contexts, contexts->callers, address);
    }
    return contexts->calls;
}

const GArray *probe_contexts_sites(ProbeContexts *contexts, const Probe *probe, bool *is_truncated)
{
    GArray *sites = contexts->sites;
    g_array_set_size(sites, 0);
    g_array_append_vals(sites, contexts->callers->data, contexts->callers->len);
    *is_truncated = contexts->is_truncated;

    if (contexts->calls->len)
        *is_truncated |= !append_tail_calls(contexts, sites, contexts->calls->len - 1, probe->address);
    append_inliners(sites, probe->node);
    sites_compress(sites);

    Site leaf = {.name = probe->node->function->name};
    g_array_append_val(sites, leaf);
    return sites;
}
