#include "model/profile/profile_text.h"

#include "decode/sorted.h"

#include <string.h>

#define FLUSH_SIZE 65536
#define ATTRIBUTE_WAS_INLINED 1

// Every source file has static initialisers with these names, so the compiler could not tell which is meant.
static bool is_written(const Body *body)
{
    return body->lines && !g_str_has_prefix(body->name, "__cxx_global_var_init") &&
           !g_str_has_prefix(body->name, "__tls_init");
}

static bool is_top_level(const Profile *profile, const Body *body)
{
    return (profile->has_contexts || !body->parent->parent) && is_written(body);
}

bool profile_is_empty(const Profile *profile)
{
    for (guint id = 1; id < profile->bodies->len; id++)
        if (is_top_level(profile, profile->bodies->pdata[id]))
            return false;
    return true;
}

static int compare_targets(const void *one, const void *other)
{
    const CallTarget *a = one, *b = other;
    if (a->count != b->count)
        return sorted_compare(b->count, a->count);
    return strcmp(a->name, b->name);
}

static void indent(GString *text, unsigned depth)
{
    while (depth--)
        g_string_append_c(text, ' ');
}

static void append_name_and_count(GString *text, const char *name, uint64_t count)
{
    g_string_append_c(text, ' ');
    site_append_name(text, name);
    g_string_append_c(text, ':');
    number_append(text, count);
}

static void begin_line(GString *text, unsigned depth, LineLocation location)
{
    indent(text, depth);
    location_append(text, location);
    g_string_append_c(text, ':');
}

static void append_line(GString *text, const ProfileLine *line, unsigned depth)
{
    begin_line(text, depth, line->location);
    g_string_append_c(text, ' ');
    number_append(text, line->count);

    if (line->targets)
        g_array_sort(line->targets, compare_targets);
    for (guint i = 0; line->targets && i < line->targets->len; i++) {
        const CallTarget *target = &g_array_index(line->targets, CallTarget, i);
        append_name_and_count(text, target->name, target->count);
    }
    g_string_append_c(text, '\n');
}

static void append_property(GString *text, unsigned depth, const char *label, uint64_t value)
{
    indent(text, depth);
    g_string_append(text, label);
    number_append(text, value);
    g_string_append_c(text, '\n');
}

static void append_body(GString *text, const Profile *profile, const Body *body, unsigned depth)
{
    for (guint i = 0; i < body->lines->len; i++)
        append_line(text, &g_array_index(body->lines, ProfileLine, i), depth);

    g_autoptr(GPtrArray) inlined = profile->has_contexts ? NULL : body_children(body);
    for (guint i = 0; inlined && i < inlined->len; i++) {
        const Body *child = inlined->pdata[i];
        if (!is_written(child))
            continue;
        begin_line(text, depth, child->site);
        append_name_and_count(text, child->name, child->total);
        g_string_append_c(text, '\n');
        append_body(text, profile, child, depth + 1);
    }

    if (profile->by_probe)
        append_property(text, depth, "!CFGChecksum: ", body->checksum);
    if (body->was_inlined)
        append_property(text, depth, "!Attributes: ", ATTRIBUTE_WAS_INLINED);
}

static void append_header(GString *text, const Profile *profile, const Body *body, GArray *path)
{
    body_path(body, path);
    g_string_append(text, profile->has_contexts ? "[" : "");
    sites_append(text, (const Site *)path->data, path->len);
    g_string_append(text, profile->has_contexts ? "]:" : ":");
    number_append(text, body->total);
    g_string_append_c(text, ':');
    number_append(text, body->head);
    g_string_append_c(text, '\n');
}

// Lists the bodies that get a header of their own, in the order that decides between equal totals.
static void collect_top_level(const Profile *profile, const Body *body, GPtrArray *found)
{
    g_autoptr(GPtrArray) children = body_children(body);
    for (guint i = 0; i < children->len; i++) {
        if (is_top_level(profile, children->pdata[i]))
            g_ptr_array_add(found, children->pdata[i]);
        if (profile->has_contexts)
            collect_top_level(profile, children->pdata[i], found);
    }
}

static int compare_totals(const void *a, const void *b)
{
    return sorted_compare((*(const Body *const *)b)->total, (*(const Body *const *)a)->total);
}

uint64_t profile_write(const Profile *profile, FILE *out)
{
    g_autoptr(GPtrArray) bodies = g_ptr_array_new();
    collect_top_level(profile, profile_root(profile), bodies);
    g_ptr_array_sort(bodies, compare_totals);

    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(Site));
    uint64_t size = 0;
    for (guint i = 0; i < bodies->len && !ferror(out); i++) {
        append_header(text, profile, bodies->pdata[i], path);
        append_body(text, profile, bodies->pdata[i], 1);
        if (text->len >= FLUSH_SIZE || i + 1 == bodies->len) {
            size += fwrite(text->str, 1, text->len, out);
            g_string_truncate(text, 0);
        }
    }
    return size;
}
