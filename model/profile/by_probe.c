#include "model/profile/by_probe.h"

#include "model/profile/cold_contexts.h"
#include "model/profile/named_contexts.h"
#include "model/profile/probe_contexts.h"

GArray *context_group_probe_hits(const ContextGroup *group, Target *target, bool with_zeros)
{
    GArray *found = g_array_new(false, false, sizeof(ProbeHit));
    g_autoptr(GArray) ranges = context_group_ranges(group, with_zeros ? target : NULL);
    for (guint r = 0; r < ranges->len; r++) {
        const CountedRange *range = &g_array_index(ranges, CountedRange, r);
        size_t count;
        const Probe *probes = probe_table_between(target->probes, range->first, range->last, &count);

        // A probe counts only if an instruction starts at its address.
        const CodeInstruction *insn = count ? code_map_from(target->code, probes->address) : NULL;
        for (size_t i = 0; i < count; i++) {
            while (insn && insn->address < probes[i].address)
                insn = code_map_next(target->code, insn);
            if (insn && insn->address == probes[i].address)
                g_array_append_vals(found, &(ProbeHit){.probe = &probes[i], .count = range->count}, 1);
        }
    }
    return found;
}

static LineLocation probe_location(const Probe *probe)
{
    return location_make(probe->index, probe->discriminator);
}

// `hits` is indexed by ProbeFault.
static void note_losses(Notes *notes, const Target *target, const uint64_t *hits)
{
    notes_count(notes, hits[PROBE_NO_DESCRIPTOR],
                "probe hits left out because their function has no descriptor");
    notes_count(notes, hits[PROBE_NO_DEBUG_INFO],
                "probe hits left out because their function has no debug info");
    notes_count(notes, target->probes->unplaced,
                "probes left out because %s has no symbol for their function",
                binary_info(target->binary)->name);
}

// The node's body in a flat profile. Adds `total` to that body and to each body that it is inlined into.
static Body *inlined_body(Profile *profile, const ProbeNode *node, uint64_t total)
{
    Body *parent = node->call_index ? inlined_body(profile, node->parent, total) : profile_root(profile);
    Body *body = profile_child(profile, parent, location_make(node->call_index, 0), node->function->name);
    body_use(body)->total += total;
    body->checksum = node->function->checksum;
    return body;
}

// Also counts the hit in `hits`, by ProbeFault, for note_losses().
static bool is_usable(Target *target, const ProbeHit *hit, uint64_t *hits)
{
    ProbeFault fault = target_probe_fault(target, hit->probe);
    hits[fault] += hit->count;
    return fault == PROBE_USABLE;
}

Profile *by_probe_flat(const TargetCounts *counts, Notes *notes)
{
    Target *target = counts->target;
    Profile *profile = profile_new(false, true);
    g_autoptr(ContextGroups) groups = context_groups_flatten(counts);
    const ContextGroup *group = context_groups_at(groups, 0);

    g_autoptr(GArray) hits = context_group_probe_hits(group, target, true);
    uint64_t hits_by_fault[PROBE_FAULT_COUNT] = {0};
    for (guint i = 0; i < hits->len; i++) {
        const ProbeHit *hit = &g_array_index(hits, ProbeHit, i);
        if (!is_usable(target, hit, hits_by_fault))
            continue;
        Body *body = inlined_body(profile, hit->probe->node, hit->count);
        body_line(body, probe_location(hit->probe))->count += hit->count;
        if (hit->probe->index == ENTRY_PROBE_INDEX)
            body->head += hit->count;
    }

    for (const Counter *branch = group->branches; branch < group->branches + group->branch_count; branch++) {
        const Probe *probe = target_call_probe(target, branch->from);
        const char *callee = probe ? target_callee(target, branch->to) : NULL;
        if (callee)
            body_add_target(inlined_body(profile, probe->node, 0), location_make(probe->index, 0), callee,
                            branch->count);
    }

    profile_lift_calls(profile);
    note_losses(notes, target, hits_by_fault);
    return profile;
}

typedef struct {
    const TargetCounts *counts;
    Profile *profile;
    ProbeContexts *contexts;
    NamedContexts *names;
    GHashTable *bodies; // ProbeNode * -> NodeBody *, for the current group
    uint64_t hits_by_fault[PROBE_FAULT_COUNT];
    uint64_t truncated; // hits whose context was cut short

    // For --merge-cold. Several groups can add to one context, so the first pass also finds each context's
    // total.
    Profile *merged; // receives the counts of cold contexts, by function; NULL if all contexts are kept
    GArray *totals;  // uint64_t by context, in the first pass only
    bool *is_hot;    // by context; NULL in the first pass, which takes all for cold
} ProbeProfileBuilder;

// A probe node under the current group's chain of calls.
typedef struct {
    ContextId context;
    Body *receiver;
    bool is_truncated;
    bool has_zeros; // all of the node's probes have a line, so that those never hit are listed with 0
} NodeBody;

static bool is_kept(const ProbeProfileBuilder *builder, ContextId context)
{
    return !builder->merged || (builder->is_hot && builder->is_hot[context]);
}

// The body that receives a context's counts: its own, or its function's if the context is cold.
static Body *receiver(const ProbeProfileBuilder *builder, ContextId context)
{
    if (is_kept(builder, context))
        return body_use(named_contexts_body(builder->names, context, builder->profile));
    return body_use(profile_function(builder->merged, named_contexts_at(builder->names, context).name));
}

// As body_add_call().
static void add_count(const ProbeProfileBuilder *builder, const NodeBody *node, LineLocation location,
                      const char *callee, uint64_t count)
{
    body_add_call(node->receiver, location, callee, count);
    if (!builder->totals)
        return;

    g_array_set_size(builder->totals, named_contexts_count(builder->names));
    g_array_index(builder->totals, uint64_t, node->context) += count;
}

static NodeBody *find_body(ProbeProfileBuilder *builder, const Probe *probe)
{
    NodeBody *found = g_hash_table_lookup(builder->bodies, probe->node);
    if (found)
        return found;

    found = g_new0(NodeBody, 1);
    const GArray *sites = probe_contexts_sites(builder->contexts, probe, &found->is_truncated);
    found->context = named_contexts_find(builder->names, sites);
    found->receiver = receiver(builder, found->context);
    g_hash_table_insert(builder->bodies, (void *)probe->node, found);

    found->receiver->checksum = probe->node->function->checksum;
    if (is_kept(builder, found->context) && probe->node->parent)
        found->receiver->was_inlined = true;
    return found;
}

static void add_block_probe(ProbeProfileBuilder *builder, const Probe *probe, uint64_t count)
{
    NodeBody *found = find_body(builder, probe);
    if (found->is_truncated)
        builder->truncated += count;

    for (guint i = 0; !found->has_zeros && i < probe->node->probes->len; i++)
        body_line(found->receiver, probe_location(probe->node->probes->pdata[i]));
    found->has_zeros = true;

    add_count(builder, found, probe_location(probe), NULL, count);
    if (probe->index != ENTRY_PROBE_INDEX)
        return;
    found->receiver->head += count;

    // An inlined call has no probe of its own, so the callee's entry probe counts for the call site too.
    NamedContext context = named_contexts_at(builder->names, found->context);
    if (probe->node->parent && context.parent != ROOT_CONTEXT) {
        NodeBody caller = {.context = context.parent, .receiver = receiver(builder, context.parent)};
        caller.receiver->checksum = probe->node->parent->function->checksum;
        add_count(builder, &caller, context.site, context.name, count);
    }
}

// With PT, a call's probe is counted from the ranges, which include calls that lead outside the target. A
// conditional tail call is the exception: it calls only when it branches.
static bool is_counted_by_range(const ProbeProfileBuilder *builder, const Probe *call)
{
    const Target *target = builder->counts->target;
    return builder->counts->is_exact &&
           code_map_at(target->code, call->address)->class != INSTRUCTION_CONDITIONAL;
}

static void add_ranges(ProbeProfileBuilder *builder, const ContextGroup *group)
{
    Target *target = builder->counts->target;
    g_autoptr(GArray) hits = context_group_probe_hits(group, target, false);
    for (guint i = 0; i < hits->len; i++) {
        const ProbeHit *hit = &g_array_index(hits, ProbeHit, i);
        const Probe *probe = hit->probe;
        if (!is_usable(target, hit, builder->hits_by_fault))
            continue;
        if (probe->kind == PROBE_BLOCK)
            add_block_probe(builder, probe, hit->count);
        else if (is_counted_by_range(builder, probe) && probe == target_call_probe(target, probe->address))
            add_count(builder, find_body(builder, probe), location_make(probe->index, 0), NULL, hit->count);
    }
}

static void add_branch(ProbeProfileBuilder *builder, const Counter *branch)
{
    Target *target = builder->counts->target;
    const Probe *probe = target_call_probe(target, branch->from);
    if (!probe)
        return;

    const NodeBody *found = find_body(builder, probe);
    const char *callee = target_callee(target, branch->to);
    if (!is_counted_by_range(builder, probe))
        add_count(builder, found, location_make(probe->index, 0), callee, branch->count);
    else if (callee)
        body_add_target(found->receiver, location_make(probe->index, 0), callee, branch->count);
}

static void add_groups(ProbeProfileBuilder *builder)
{
    ContextGroups *groups = probe_contexts_groups(builder->contexts);
    for (guint g = 0; g < groups->items->len; g++) {
        const ContextGroup *group = context_groups_at(groups, g);
        probe_contexts_enter(builder->contexts, group);
        g_hash_table_remove_all(builder->bodies);
        add_ranges(builder, group);
        for (size_t i = 0; i < group->branch_count; i++)
            add_branch(builder, &group->branches[i]);
    }
}

// The first pass of --merge-cold. It works on a copy of the builder, so that losses are counted only once.
// The hot contexts get their bodies, in the order that they would have without merging. The caller frees the
// result.
static bool *find_hot_contexts(ProbeProfileBuilder builder)
{
    g_autoptr(Profile) by_function = profile_new(true, true);
    g_autoptr(GArray) totals = g_array_new(false, true, sizeof(uint64_t));
    builder.merged = by_function;
    builder.totals = totals;
    add_groups(&builder);
    g_array_set_size(totals, named_contexts_count(builder.names));

    uint64_t threshold = cold_contexts_threshold(by_function);
    bool *is_hot = g_new(bool, totals->len);
    for (ContextId id = 0; id < totals->len; id++) {
        is_hot[id] = g_array_index(totals, uint64_t, id) >= threshold;
        if (is_hot[id])
            named_contexts_body(builder.names, id, builder.profile);
    }
    return is_hot;
}

static void add_groups_merging_cold(ProbeProfileBuilder *builder)
{
    g_autofree bool *is_hot = find_hot_contexts(*builder);
    g_autoptr(Profile) merged = profile_new(true, true);
    builder->is_hot = is_hot;
    builder->merged = merged;
    add_groups(builder);
    profile_add(builder->profile, merged);
}

Profile *by_probe_contexts(const TargetCounts *counts, bool infer_tail_calls, bool merge_cold, Notes *notes)
{
    g_autoptr(ProbeContexts) contexts = probe_contexts_new(counts, infer_tail_calls);
    g_autoptr(GHashTable) bodies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(NamedContexts) names = named_contexts_new();
    ProbeProfileBuilder builder = {.counts = counts,
                                   .profile = profile_new(true, true),
                                   .contexts = contexts,
                                   .names = names,
                                   .bodies = bodies};
    if (merge_cold)
        add_groups_merging_cold(&builder);
    else
        add_groups(&builder);

    note_losses(notes, counts->target, builder.hits_by_fault);
    notes_count(notes, builder.truncated, "probe hits whose context was truncated at a call without a probe");
    return builder.profile;
}
