#include "model/profile/profile.h"

#include "decode/hash.h"

#include <string.h>

static guint body_hash(const void *data)
{
    const Body *body = data;
    uint64_t key =
        ((uintptr_t)body->parent * 31 + (uintptr_t)body->name) * 31 + body->site + (body->site >> 20);
    return hash_word(key, 32);
}

static gboolean body_equal(const void *one, const void *other)
{
    const Body *a = one, *b = other;
    return a->parent == b->parent && a->site == b->site && a->name == b->name;
}

static void line_clear(void *line)
{
    g_clear_pointer(&((ProfileLine *)line)->targets, g_array_unref);
}

static void body_free(void *body)
{
    g_clear_pointer(&((Body *)body)->lines, g_array_unref);
    g_free(body);
}

Profile *profile_new(bool has_contexts, bool by_probe)
{
    Profile *profile = g_new(Profile, 1);
    *profile = (Profile){.bodies = g_ptr_array_new_with_free_func(body_free),
                         .index = g_hash_table_new(body_hash, body_equal),
                         .has_contexts = has_contexts,
                         .by_probe = by_probe};
    g_ptr_array_add(profile->bodies, g_new0(Body, 1));
    return profile;
}

void profile_free(Profile *profile)
{
    if (!profile)
        return;
    g_hash_table_unref(profile->index);
    g_ptr_array_unref(profile->bodies);
    g_free(profile);
}

Body *profile_child(Profile *profile, Body *parent, LineLocation site, const char *name)
{
    Body wanted = {.name = name, .site = site, .parent = parent};
    Body *body = g_hash_table_lookup(profile->index, &wanted);
    if (body)
        return body;

    wanted.next_sibling = parent->first_child;
    wanted.id = profile->bodies->len;
    body = g_memdup2(&wanted, sizeof wanted);
    parent->first_child = body;
    g_ptr_array_add(profile->bodies, body);
    g_hash_table_add(profile->index, body);
    return body;
}

Body *profile_function(Profile *profile, const char *name)
{
    return profile_child(profile, profile_root(profile), 0, name);
}

static int compare_siblings(const void *one, const void *other)
{
    const Body *a = *(const Body *const *)one, *b = *(const Body *const *)other;
    if (a->site != b->site)
        return sorted_compare(a->site, b->site);
    return strcmp(a->name, b->name);
}

GPtrArray *body_children(const Body *body)
{
    GPtrArray *children = g_ptr_array_new();
    for (Body *child = body->first_child; child; child = child->next_sibling)
        g_ptr_array_add(children, child);
    g_ptr_array_sort(children, compare_siblings);
    return children;
}

Body *body_use(Body *body)
{
    if (!body->lines) {
        body->lines = g_array_new(false, false, sizeof(ProfileLine));
        g_array_set_clear_func(body->lines, line_clear);
    }
    return body;
}

void body_path(const Body *body, GArray *sites)
{
    guint depth = 0;
    for (const Body *at = body; at->parent; at = at->parent)
        depth++;

    g_array_set_size(sites, depth);
    LineLocation location = 0;
    for (const Body *at = body; at->parent; at = at->parent) {
        g_array_index(sites, Site, --depth) = (Site){.name = at->name, .location = location};
        location = at->site;
    }
}

static guint line_index(const Body *body, const ProfileLine *line)
{
    return (guint)(line - (const ProfileLine *)body->lines->data);
}

ProfileLine *body_line(Body *body, LineLocation location)
{
    ProfileLine *below = sorted_floor(body_use(body)->lines, location);
    if (below && below->location == location)
        return below;

    guint index = below ? line_index(body, below) + 1 : 0;
    ProfileLine line = {.location = location};
    g_array_insert_val(body->lines, index, line);
    return &g_array_index(body->lines, ProfileLine, index);
}

// The index of the target with this name, or the number of targets.
static guint find_target(const GArray *targets, const char *name)
{
    guint i = 0;
    while (i < targets->len && g_array_index(targets, CallTarget, i).name != name)
        i++;
    return i;
}

void body_add_target(Body *body, LineLocation location, const char *name, uint64_t count)
{
    ProfileLine *line = body_line(body, location);
    if (!line->targets)
        line->targets = g_array_new(false, false, sizeof(CallTarget));

    guint index = find_target(line->targets, name);
    if (index == line->targets->len)
        g_array_append_vals(line->targets, &(CallTarget){.name = name}, 1);
    g_array_index(line->targets, CallTarget, index).count += count;
}

void body_add_call(Body *body, LineLocation location, const char *callee, uint64_t count)
{
    body_line(body, location)->count += count;
    body->total += count;
    if (callee)
        body_add_target(body, location, callee, count);
}

static void lift_line(ProfileLine *line)
{
    uint64_t calls = 0;
    for (guint i = 0; line->targets && i < line->targets->len; i++)
        calls += g_array_index(line->targets, CallTarget, i).count;
    line->count = MAX(line->count, calls);
}

void body_lift_calls(Body *body)
{
    for (guint i = 0; i < body->lines->len; i++)
        lift_line(&g_array_index(body->lines, ProfileLine, i));
}

void profile_lift_calls(Profile *profile)
{
    for (Body *body = profile_root(profile)->first_child; body; body = body->next_sibling)
        body_lift_calls(body);
}

// Turns a call into an inlined copy: the callee's total joins the caller's, and the call's own count is
// removed.
static void absorb(Body *caller, const Body *callee)
{
    caller->total += callee->total;
    ProfileLine *line = sorted_floor(caller->lines, callee->site);
    if (!line || line->location != callee->site)
        return;

    guint index = line->targets ? find_target(line->targets, callee->name) : 0;
    if (line->targets && index < line->targets->len) {
        uint64_t calls = MIN(line->count, g_array_index(line->targets, CallTarget, index).count);
        g_array_remove_index(line->targets, index);
        line->count -= calls;
        caller->total -= MIN(caller->total, calls);
    }
    if (!line->count)
        g_array_remove_index(caller->lines, line_index(caller, line));
}

void body_add(Body *into, const Body *from)
{
    body_use(into)->total += from->total;
    into->head += from->head;
    into->checksum = from->checksum;
    into->was_inlined |= from->was_inlined;

    for (guint i = 0; i < from->lines->len; i++) {
        const ProfileLine *line = &g_array_index(from->lines, ProfileLine, i);
        body_line(into, line->location)->count += line->count;
        for (guint j = 0; line->targets && j < line->targets->len; j++) {
            const CallTarget *target = &g_array_index(line->targets, CallTarget, j);
            body_add_target(into, line->location, target->name, target->count);
        }
    }
}

void profile_add(Profile *into, const Profile *from)
{
    g_autofree Body **sums = g_new(Body *, from->bodies->len); // by id in `from`
    sums[0] = profile_root(into);
    for (guint id = 1; id < from->bodies->len; id++) {
        const Body *body = from->bodies->pdata[id];
        sums[id] = profile_child(into, sums[body->parent->id], body->site, body->name);
        if (body->lines)
            body_add(sums[id], body);
    }
}

Profile *profile_nest(Profile *contexts)
{
    Body **bodies = (Body **)contexts->bodies->pdata;
    // Children come after their parents, so going backwards finishes each total before it is passed up.
    for (guint id = contexts->bodies->len - 1; id > 0; id--)
        if (bodies[id]->lines && bodies[id]->parent->lines)
            absorb(bodies[id]->parent, bodies[id]);

    Profile *nested = profile_new(false, contexts->by_probe);
    g_autofree Body **copies = g_new0(Body *, contexts->bodies->len);
    g_autofree bool *is_moved = g_new0(bool, contexts->bodies->len);
    for (guint id = 1; id < contexts->bodies->len; id++) {
        const Body *body = bodies[id];
        if (!body->lines)
            continue;

        // A context whose caller has no body of its own moves to the top-level function of its name.
        Body *parent = copies[body->parent->id];
        if (parent)
            copies[id] = profile_child(nested, parent, body->site, body->name);
        else
            copies[id] = profile_function(nested, body->name);
        is_moved[id] = parent ? is_moved[body->parent->id] : body->parent->id != 0;

        // What was there before, or belongs there, decides the attribute.
        bool was_inlined = is_moved[id] && copies[id]->lines ? copies[id]->was_inlined : body->was_inlined;
        body_add(copies[id], body);
        copies[id]->was_inlined = was_inlined;
    }
    return nested;
}
