#include "model/profile/by_line.h"

#include "model/profile/cold_contexts.h"

#include <string.h>

#define NOT_INFERRED UINT64_MAX

static LineLocation leaf_location(const Target *target, const Origin *origin)
{
    return target_base_location(target, origin->sites[origin->depth - 1].location);
}

// Each instruction of a line runs once when the line does, so the line takes their maximum and not their sum.
static void count_line(const Target *target, Body *body, const Origin *origin, uint64_t runs)
{
    ProfileLine *line = body_line(body, leaf_location(target, origin));
    line->count = MAX(line->count, runs * origin->duplication);
}

static const Origin *origin_at(Target *target, uint64_t address)
{
    static const Origin unknown;
    if (address == OUTSIDE_ADDRESS)
        return &unknown;
    const CodeInstruction *insn = code_map_at(target->code, address);
    return insn ? target_origin(target, insn) : &unknown;
}

static void note_undescribed(Notes *notes, uint64_t instructions)
{
    notes_count(notes, instructions,
                "counted instructions left out because they, or a caller, lack debug info");
}

// The innermost body of an instruction in a flat profile. Adds `total` to that body and to each body that it
// is inlined into.
static Body *inlined_body(Profile *profile, const Target *target, const Origin *origin, uint64_t total)
{
    Body *body = profile_root(profile);
    for (uint32_t i = 0; i < origin->depth; i++) {
        LineLocation site = i ? target_base_location(target, origin->sites[i - 1].location) : 0;
        body = body_use(profile_child(profile, body, site, origin->sites[i].name));
        body->total += total;
    }
    return body;
}

static void add_flat_ranges(Profile *profile, Target *target, const ContextGroup *group, Notes *notes)
{
    g_autoptr(GArray) ranges = context_group_ranges(group, target);
    uint64_t undescribed = 0;
    for (guint i = 0; i < ranges->len; i++) {
        const CountedRange *range = &g_array_index(ranges, CountedRange, i);
        for (const CodeInstruction *insn = code_map_from(target->code, range->first);
             insn && insn->address <= range->last; insn = code_map_next(target->code, insn)) {
            const Origin *origin = target_origin(target, insn);
            if (origin->depth == 0) {
                undescribed += range->count;
                continue;
            }

            // In a flat profile, llvm-profgen's totals weigh each instruction by its length.
            Body *body = inlined_body(profile, target, origin, range->count * insn->length);
            count_line(target, body, origin, range->count);
        }
    }
    note_undescribed(notes, undescribed);
}

static void add_flat_branch(Profile *profile, Target *target, const Counter *branch)
{
    const char *callee = target_callee(target, branch->to);
    if (!callee)
        return;

    const Origin *origin = origin_at(target, branch->from);
    if (origin->depth)
        body_add_target(inlined_body(profile, target, origin, 0), leaf_location(target, origin), callee,
                        branch->count);
    body_use(profile_function(profile, callee))->head += branch->count;
}

Profile *by_line_flat(const TargetCounts *counts, Notes *notes)
{
    Profile *profile = profile_new(false, false);
    g_autoptr(ContextGroups) groups = context_groups_flatten(counts);
    const ContextGroup *group = context_groups_at(groups, 0);

    add_flat_ranges(profile, counts->target, group, notes);
    for (size_t i = 0; i < group->branch_count; i++)
        add_flat_branch(profile, counts->target, &group->branches[i]);
    profile_lift_calls(profile);
    return profile;
}

// What is known of a context before its lines are counted.
typedef struct {
    uint64_t head;
    bool is_listed; // even if it gets no lines
    bool was_inlined;
} ContextFacts;

// Finds the context to which each instruction belongs, under one chain of call sites at a time.
typedef struct {
    Target *target;
    NamedContexts *names;
    GArray *facts;   // ContextFacts, by context
    GArray *callers; // Site: the frames of the current chain
    GArray *sites;   // Site: scratch
    bool callers_are_known;
    const Origin *last_origin; // the last lookup, since neighbouring instructions mostly share their context
    ContextId last_context;
} ContextFinder;

static ContextFacts *list_context(GArray *facts, ContextId context)
{
    if (context >= facts->len)
        g_array_set_size(facts, context + 1);
    g_array_index(facts, ContextFacts, context).is_listed = true;
    return &g_array_index(facts, ContextFacts, context);
}

static void append_sites(GArray *sites, const Target *target, const Origin *origin, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        Site site = {.name = origin->sites[i].name,
                     .location = target_base_location(target, origin->sites[i].location)};
        g_array_append_val(sites, site);
    }
}

static void enter_chain(ContextFinder *finder, const ContextTree *chains, ContextId chain)
{
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
    context_sites(chains, chain, addresses);
    g_array_set_size(finder->callers, 0);
    finder->callers_are_known = true;
    finder->last_origin = NULL;

    for (guint i = 0; i < addresses->len; i++) {
        const Origin *origin = origin_at(finder->target, g_array_index(addresses, uint64_t, i));
        append_sites(finder->callers, finder->target, origin, origin->depth);
        finder->callers_are_known &= origin->depth > 0;
    }
}

// Whether two instructions were inlined through the same calls. Their innermost frames are not compared.
static bool are_inlined_alike(const Origin *a, const Origin *b)
{
    return a->depth && a->depth == b->depth && memcmp(a->sites, b->sites, (a->depth - 1) * sizeof(Site)) == 0;
}

static ContextId context_of(ContextFinder *finder, const Origin *origin)
{
    if (!origin->depth || !finder->callers_are_known)
        return ROOT_CONTEXT;
    const Site *leaf = &origin->sites[origin->depth - 1];
    if (finder->last_origin && named_contexts_at(finder->names, finder->last_context).name == leaf->name &&
        are_inlined_alike(origin, finder->last_origin))
        return finder->last_context;

    GArray *sites = finder->sites;
    g_array_set_size(sites, 0);
    g_array_append_vals(sites, finder->callers->data, finder->callers->len);
    append_sites(sites, finder->target, origin, origin->depth - 1);
    sites_compress(sites);
    g_array_append_vals(sites, leaf, 1);

    ContextId context = named_contexts_find(finder->names, sites);
    list_context(finder->facts, context)->was_inlined |= origin->depth > 1;
    finder->last_origin = origin;
    finder->last_context = context;
    return context;
}

// Counts each piece of the range, cut where the inline stack changes, under its own context.
static void group_range(ContextFinder *finder, const Counter *range, CounterStore *into)
{
    Target *target = finder->target;
    const CodeInstruction *first = code_map_at(target->code, range->from);
    const Origin *origin = target_origin(target, first);
    for (const CodeInstruction *insn = first, *next; insn; insn = next) {
        next = insn->address < range->to ? code_map_next(target->code, insn) : NULL;
        const Origin *next_origin = next ? target_origin(target, next) : NULL;
        if (next && are_inlined_alike(origin, next_origin))
            continue;
        counter_store_add(into, context_of(finder, origin), first->address, insn->address, range->count);
        first = next;
        origin = next_origin;
    }
}

// A branch counts under the context that it leaves. A branch from outside has no such context: it counts
// under the function that it arrives in if that function's callers are known, and otherwise under the root.
static void group_branch(ContextFinder *finder, const Counter *branch, CounterStore *into)
{
    ContextId context = ROOT_CONTEXT;
    const Origin *arrival = origin_at(finder->target, branch->to);
    if (branch->from != OUTSIDE_ADDRESS) {
        context = context_of(finder, origin_at(finder->target, branch->from));
    } else if (branch->context != ROOT_CONTEXT && arrival->depth) {
        context = context_of(finder, arrival);
        for (uint32_t i = 1; i < arrival->depth; i++) {
            ContextId parent = named_contexts_at(finder->names, context).parent;
            if (parent == ROOT_CONTEXT)
                break;
            context = parent;
            list_context(finder->facts, context);
        }
    }

    counter_store_add(into, context, branch->from, branch->to, branch->count);
}

static ContextGroups *group_by_context(const TargetCounts *counts, NamedContexts *names, GArray *facts)
{
    g_autoptr(ContextGroups) by_chain = context_groups_regroup(counts, NULL);
    StoredCounts by_context = {.ranges = counter_store_new(), .branches = counter_store_new()};
    g_autoptr(GArray) callers = g_array_new(false, false, sizeof(Site));
    g_autoptr(GArray) sites = g_array_new(false, false, sizeof(Site));
    ContextFinder finder = {
        .target = counts->target, .names = names, .facts = facts, .callers = callers, .sites = sites};

    for (guint b = 0; b < by_chain->items->len; b++) {
        const ContextGroup *group = context_groups_at(by_chain, b);
        enter_chain(&finder, counts->counted->tree, group->context);
        for (size_t i = 0; i < group->range_count; i++)
            group_range(&finder, &group->ranges[i], by_context.ranges);
        for (size_t i = 0; i < group->branch_count; i++)
            group_branch(&finder, &group->branches[i], by_context.branches);
    }
    return context_groups_new(by_context);
}

ContextGroups *by_line_groups(const TargetCounts *counts, NamedContexts *names)
{
    g_autoptr(GArray) facts = g_array_new(false, true, sizeof(ContextFacts));
    return group_by_context(counts, names, facts);
}

typedef struct {
    const TargetCounts *counts;
    NamedContexts *names;
    GArray *facts; // ContextFacts, by context
    ContextGroups *groups;
} LineProfileBuilder;

static void add_context_ranges(Body *body, Target *target, const ContextGroup *group)
{
    g_autoptr(GArray) ranges = context_group_ranges(group, NULL);
    for (guint i = 0; i < ranges->len; i++) {
        const CountedRange *range = &g_array_index(ranges, CountedRange, i);
        for (const CodeInstruction *insn = code_map_from(target->code, range->first);
             insn && insn->address <= range->last; insn = code_map_next(target->code, insn)) {
            body->total += range->count;
            count_line(target, body, target_origin(target, insn), range->count);
        }
    }
}

// How many instructions the group's ranges executed.
static uint64_t count_instructions(const Target *target, const ContextGroup *group)
{
    uint64_t count = 0;
    for (const Counter *range = group->ranges; range < group->ranges + group->range_count; range++)
        for (const CodeInstruction *insn = code_map_from(target->code, range->from);
             insn && insn->address <= range->to; insn = code_map_next(target->code, insn))
            count += range->count;
    return count;
}

// Adds a branch that leaves `context` to the head count of the context that it enters.
static void add_head(const LineProfileBuilder *builder, ContextId context, const Counter *branch)
{
    Target *target = builder->counts->target;
    const char *callee = target_callee(target, branch->to);
    if (!callee)
        return;

    if (context == ROOT_CONTEXT) {
        context = named_contexts_child(builder->names, ROOT_CONTEXT, 0, callee);
    } else if (branch->from != OUTSIDE_ADDRESS) {
        // llvm-profgen keeps the whole discriminator here, which can separate a head count from its body.
        // That is copied for samples only.
        const Origin *origin = origin_at(target, branch->from);
        LineLocation site = builder->counts->is_exact ? leaf_location(target, origin)
                                                      : origin->sites[origin->depth - 1].location;
        context = named_contexts_child(builder->names, context, site, callee);
    }
    list_context(builder->facts, context)->head += branch->count;
}

static void add_heads(const LineProfileBuilder *builder)
{
    for (guint g = 0; g < builder->groups->items->len; g++) {
        const ContextGroup *group = context_groups_at(builder->groups, g);
        for (size_t i = 0; i < group->branch_count; i++)
            add_head(builder, group->context, &group->branches[i]);
    }
    g_array_set_size(builder->facts, named_contexts_count(builder->names));
}

static void add_call_targets(Body *body, Target *target, const ContextGroup *group)
{
    for (const Counter *branch = group->branches; branch < group->branches + group->branch_count; branch++) {
        const char *callee = target_callee(target, branch->to);
        if (callee && branch->from != OUTSIDE_ADDRESS)
            body_add_target(body, leaf_location(target, origin_at(target, branch->from)), callee,
                            branch->count);
    }
}

// An inlined call has no branch to count, so the count of the callee's first line stands in for it.
static uint64_t infer_calls(const Body *body)
{
    if (!body->lines || body->head > 0)
        return NOT_INFERRED;
    if (body->lines->len == 0)
        return 1;

    uint64_t calls = g_array_index(body->lines, ProfileLine, 0).count;
    return calls == 0 && body->total > 0 ? 1 : calls;
}

// The calls that are inferred for a context, as a link in the list of its caller's callees.
typedef struct {
    uint64_t calls;
    ContextId first_callee, next_callee; // ROOT_CONTEXT ends the list
} InferredCalls;

// Counts a context, in a body that belongs to no profile and has the context's id. `group` may be NULL.
static Body count_context(const LineProfileBuilder *builder, ContextId id, const ContextGroup *group,
                          InferredCalls *inferred)
{
    NamedContext context = named_contexts_at(builder->names, id);
    const ContextFacts *facts = &g_array_index(builder->facts, ContextFacts, id);
    Body body = {.name = context.name, .id = id, .head = facts->head, .was_inlined = facts->was_inlined};
    if (facts->is_listed)
        body_use(&body);
    if (group) {
        add_context_ranges(&body, builder->counts->target, group);
        add_call_targets(&body, builder->counts->target, group);
    }

    for (ContextId at = inferred[id].first_callee; at != ROOT_CONTEXT; at = inferred[at].next_callee) {
        NamedContext callee = named_contexts_at(builder->names, at);
        body_add_call(&body, callee.site, callee.name, inferred[at].calls);
    }

    inferred[id].calls = infer_calls(&body);
    if (inferred[id].calls != NOT_INFERRED) {
        inferred[id].next_callee = inferred[context.parent].first_callee;
        inferred[context.parent].first_callee = id;
    }
    if (body.lines)
        body_lift_calls(&body);
    return body;
}

// Counts one context at a time, callees before their callers. Those whose total is below `threshold` are
// summed by function into `merged`, without their attribute. Returns the others (Body), by falling id.
static GArray *count_contexts(const LineProfileBuilder *builder, uint64_t threshold, Profile *merged)
{
    GArray *kept = g_array_new(false, false, sizeof(Body));
    g_autofree InferredCalls *inferred = g_new0(InferredCalls, builder->facts->len);
    guint groups_left = builder->groups->items->len;
    for (ContextId id = builder->facts->len - 1; id > ROOT_CONTEXT; id--) {
        const ContextGroup *group = NULL;
        if (groups_left > 0 && g_array_index(builder->groups->items, ContextId, groups_left - 1) == id)
            group = context_groups_at(builder->groups, --groups_left);

        Body body = count_context(builder, id, group, inferred);
        if (!body.lines)
            continue;
        if (body.total >= threshold) {
            g_array_append_val(kept, body);
            continue;
        }

        body.was_inlined = false;
        body_add(profile_function(merged, body.name), &body);
        g_array_unref(body.lines);
    }
    return kept;
}

// The first pass of --merge-cold.
static uint64_t find_threshold(const LineProfileBuilder *builder)
{
    g_autoptr(Profile) by_function = profile_new(true, false);
    g_array_unref(count_contexts(builder, UINT64_MAX, by_function));
    return cold_contexts_threshold(by_function);
}

Profile *by_line_contexts(const TargetCounts *counts, bool merge_cold, Notes *notes)
{
    g_autoptr(NamedContexts) names = named_contexts_new();
    g_autoptr(GArray) facts = g_array_new(false, true, sizeof(ContextFacts));
    g_autoptr(ContextGroups) groups = group_by_context(counts, names, facts);
    LineProfileBuilder builder = {.counts = counts, .names = names, .facts = facts, .groups = groups};
    add_heads(&builder);

    // The root's group has no known context.
    if (groups->items->len > 0 && context_groups_at(groups, 0)->context == ROOT_CONTEXT)
        note_undescribed(notes, count_instructions(counts->target, context_groups_at(groups, 0)));

    g_autoptr(Profile) merged = profile_new(true, false);
    g_autoptr(GArray) kept = count_contexts(&builder, merge_cold ? find_threshold(&builder) : 0, merged);
    Profile *profile = profile_new(true, false);
    for (guint i = kept->len; i-- > 0;) {
        const Body *counted = &g_array_index(kept, Body, i);
        body_add(named_contexts_body(names, counted->id, profile), counted);
        g_array_unref(counted->lines);
    }
    profile_add(profile, merged);
    return profile;
}
