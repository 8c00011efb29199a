#include "model/profile/by_line.h"

#include <string.h>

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
    body_use(profile_child(profile, profile_root(profile), 0, callee))->head += branch->count;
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

// Returns how many executed instructions it left out because their context is unknown.
static uint64_t add_context_ranges(Body *body, Target *target, const ContextGroup *group)
{
    g_autoptr(GArray) ranges = context_group_ranges(group, NULL);
    uint64_t undescribed = 0;
    for (guint i = 0; i < ranges->len; i++) {
        const CountedRange *range = &g_array_index(ranges, CountedRange, i);
        for (const CodeInstruction *insn = code_map_from(target->code, range->first);
             insn && insn->address <= range->last; insn = code_map_next(target->code, insn)) {
            if (body->parent) {
                body->total += range->count;
                count_line(target, body, target_origin(target, insn), range->count);
            } else {
                undescribed += range->count;
            }
        }
    }
    return undescribed;
}

static void add_context_branch(Profile *profile, Body *body, const TargetCounts *counts,
                               const Counter *branch)
{
    Target *target = counts->target;
    const char *callee = target_callee(target, branch->to);
    if (!callee)
        return;

    if (!body->parent) {
        body = profile_child(profile, body, 0, callee);
    } else if (branch->from != OUTSIDE_ADDRESS) {
        const Origin *origin = origin_at(target, branch->from);
        LineLocation line = leaf_location(target, origin);
        body_add_target(body, line, callee, branch->count);

        // llvm-profgen keeps the whole discriminator here, which can separate a head count from its body.
        // That is copied for samples only.
        LineLocation site = counts->is_exact ? line : origin->sites[origin->depth - 1].location;
        body = profile_child(profile, body, site, callee);
    }
    body_use(body)->head += branch->count;
}

// An inlined call has no branch to count, so the count of the callee's first line stands in for it.
static void infer_calls(Profile *profile)
{
    for (guint id = profile->bodies->len - 1; id > 0; id--) {
        const Body *body = profile->bodies->pdata[id];
        if (!body->lines || body->head || !body->parent->parent)
            continue;
        uint64_t calls = body->lines->len ? g_array_index(body->lines, ProfileLine, 0).count : 1;
        if (calls == 0 && body->total > 0)
            calls = 1;
        body_add_call(body->parent, body->site, body->name, calls);
    }
}

Profile *by_line_contexts(const TargetCounts *counts, Notes *notes)
{
    Profile *profile = profile_new(true, false);
    g_autoptr(ContextGroups) groups = by_line_groups(counts, profile);
    for (guint b = 0; b < groups->items->len; b++) {
        const ContextGroup *group = context_groups_at(groups, b);
        Body *body = profile->bodies->pdata[group->context];
        note_undescribed(notes, add_context_ranges(body, counts->target, group));
        for (size_t i = 0; i < group->branch_count; i++)
            add_context_branch(profile, body, counts, &group->branches[i]);
    }

    infer_calls(profile);
    profile_lift_calls(profile);
    return profile;
}
