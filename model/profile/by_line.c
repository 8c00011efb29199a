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

// Finds the body to which each instruction belongs, under one chain of call sites at a time.
typedef struct {
    Target *target;
    Profile *profile;
    GArray *callers; // Site: the frames of the current chain
    GArray *sites;   // Site: scratch
    bool callers_are_known;
    const Origin *last_origin; // the last lookup, since neighbouring instructions mostly share their body
    Body *last_body;
} BodyFinder;

static void append_sites(GArray *sites, const Target *target, const Origin *origin, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        Site site = {.name = origin->sites[i].name,
                     .location = target_base_location(target, origin->sites[i].location)};
        g_array_append_val(sites, site);
    }
}

static void enter_chain(BodyFinder *finder, const ContextTree *chains, ContextId chain)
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

static Body *body_of(BodyFinder *finder, const Origin *origin)
{
    if (!origin->depth || !finder->callers_are_known)
        return profile_root(finder->profile);
    const Site *leaf = &origin->sites[origin->depth - 1];
    if (finder->last_origin && finder->last_body->name == leaf->name &&
        are_inlined_alike(origin, finder->last_origin))
        return finder->last_body;

    GArray *sites = finder->sites;
    g_array_set_size(sites, 0);
    g_array_append_vals(sites, finder->callers->data, finder->callers->len);
    append_sites(sites, finder->target, origin, origin->depth - 1);
    sites_compress(sites);
    g_array_append_vals(sites, leaf, 1);

    Body *body = body_use(profile_path(finder->profile, (const Site *)sites->data, sites->len));
    body->was_inlined |= origin->depth > 1;
    finder->last_origin = origin;
    finder->last_body = body;
    return body;
}

// Counts each piece of the range, cut where the inline stack changes, under its own body.
static void group_range(BodyFinder *finder, const Counter *range, Counters *into)
{
    Target *target = finder->target;
    const CodeInstruction *first = code_map_at(target->code, range->from);
    const Origin *origin = target_origin(target, first);
    for (const CodeInstruction *insn = first, *next; insn; insn = next) {
        next = insn->address < range->to ? code_map_next(target->code, insn) : NULL;
        const Origin *next_origin = next ? target_origin(target, next) : NULL;
        if (next && are_inlined_alike(origin, next_origin))
            continue;
        counters_add(into, body_of(finder, origin)->id, first->address, insn->address, range->count);
        first = next;
        origin = next_origin;
    }
}

// A branch counts under the body that it leaves. A branch from outside has no such body: it counts under the
// function that it arrives in if that function's callers are known, and otherwise under the root.
static void group_branch(BodyFinder *finder, const Counter *branch, Counters *into)
{
    Body *body = profile_root(finder->profile);
    const Origin *arrival = origin_at(finder->target, branch->to);
    if (branch->from != OUTSIDE_ADDRESS) {
        body = body_of(finder, origin_at(finder->target, branch->from));
    } else if (branch->context != ROOT_CONTEXT && arrival->depth) {
        body = body_of(finder, arrival);
        for (uint32_t i = 1; i < arrival->depth && body->parent && body->parent->parent; i++)
            body = body_use(body->parent);
    }

    counters_add(into, body->id, branch->from, branch->to, branch->count);
}

ContextGroups *by_line_groups(const TargetCounts *counts, Profile *profile)
{
    g_autoptr(ContextGroups) by_chain = context_groups_regroup(counts, NULL);
    g_autoptr(Counters) ranges = counters_new();
    g_autoptr(Counters) branches = counters_new();
    g_autoptr(GArray) callers = g_array_new(false, false, sizeof(Site));
    g_autoptr(GArray) sites = g_array_new(false, false, sizeof(Site));
    BodyFinder finder = {.target = counts->target, .profile = profile, .callers = callers, .sites = sites};

    for (guint b = 0; b < by_chain->items->len; b++) {
        const ContextGroup *group = context_groups_at(by_chain, b);
        enter_chain(&finder, counts->counted->tree, group->context);
        for (size_t i = 0; i < group->range_count; i++)
            group_range(&finder, &group->ranges[i], ranges);
        for (size_t i = 0; i < group->branch_count; i++)
            group_branch(&finder, &group->branches[i], branches);
    }
    return context_groups_new(ranges, branches);
}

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

// Adds a branch that leaves `body` to the head count of the context that it enters.
static void add_head(Profile *profile, Body *body, const TargetCounts *counts, const Counter *branch)
{
    Target *target = counts->target;
    const char *callee = target_callee(target, branch->to);
    if (!callee)
        return;

    if (!body->parent) {
        body = profile_function(profile, callee);
    } else if (branch->from != OUTSIDE_ADDRESS) {
        // llvm-profgen keeps the whole discriminator here, which can separate a head count from its body.
        // That is copied for samples only.
        const Origin *origin = origin_at(target, branch->from);
        LineLocation site =
            counts->is_exact ? leaf_location(target, origin) : origin->sites[origin->depth - 1].location;
        body = profile_child(profile, body, site, callee);
    }
    body_use(body)->head += branch->count;
}

static void add_heads(Profile *profile, const TargetCounts *counts, const ContextGroups *groups)
{
    for (guint g = 0; g < groups->items->len; g++) {
        const ContextGroup *group = context_groups_at(groups, g);
        for (size_t i = 0; i < group->branch_count; i++)
            add_head(profile, profile->bodies->pdata[group->context], counts, &group->branches[i]);
    }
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

// Moves a cold context's counts to its function's body in `merged`. Its attribute is dropped.
static void move_to_function(Body *context, Profile *merged)
{
    context->was_inlined = false;
    body_add(profile_function(merged, context->name), context);
    g_clear_pointer(&context->lines, g_array_unref);
    context->total = 0;
    context->head = 0;
}

// Builds the contexts whose total reaches `threshold`, and sums the others by function into `merged`. It
// finishes one context at a time, callees before their callers, so a cold context's lines are freed at once.
static Profile *build_contexts(const TargetCounts *counts, uint64_t threshold, Profile *merged, Notes *notes)
{
    Profile *profile = profile_new(true, false);
    g_autoptr(ContextGroups) groups = by_line_groups(counts, profile);
    add_heads(profile, counts, groups);

    g_autofree uint64_t *inferred_calls = g_new0(uint64_t, profile->bodies->len); // by id
    guint groups_left = groups->items->len;
    for (guint id = profile->bodies->len - 1; id > 0; id--) {
        Body *body = profile->bodies->pdata[id];
        if (groups_left > 0 && context_groups_at(groups, groups_left - 1)->context == id) {
            groups_left--;
            add_context_ranges(body, counts->target, context_groups_at(groups, groups_left));
            add_call_targets(body, counts->target, context_groups_at(groups, groups_left));
        }

        for (const Body *callee = body->first_child; callee; callee = callee->next_sibling)
            if (inferred_calls[callee->id] != NOT_INFERRED)
                body_add_call(body, callee->site, callee->name, inferred_calls[callee->id]);
        inferred_calls[id] = infer_calls(body);
        if (!body->lines)
            continue;

        body_lift_calls(body);
        if (body->total < threshold)
            move_to_function(body, merged);
    }

    // What is left is the root's group, whose context is unknown.
    if (groups_left > 0)
        note_undescribed(notes, count_instructions(counts->target, context_groups_at(groups, 0)));
    return profile;
}

// The first pass of --merge-cold.
static uint64_t find_threshold(const TargetCounts *counts)
{
    g_autoptr(Profile) by_function = profile_new(true, false);
    g_autoptr(Notes) repeated_later = notes_new();
    profile_free(build_contexts(counts, UINT64_MAX, by_function, repeated_later));
    return cold_contexts_threshold(by_function);
}

Profile *by_line_contexts(const TargetCounts *counts, bool merge_cold, Notes *notes)
{
    uint64_t threshold = merge_cold ? find_threshold(counts) : 0;
    g_autoptr(Profile) merged = profile_new(true, false);
    Profile *profile = build_contexts(counts, threshold, merged, notes);
    profile_add(profile, merged);
    return profile;
}
