// The file is little-endian and has no padding. Each section starts with a tag and a length that gcc ignores.
//
//   header     u32 magic, u32 version, u32 0
//   names      tag, length, u32 count; each: u32 size with the NUL, the bytes. Name 0 is empty.
//   functions  tag, length, u32 count; each: u64 head count, a body
//   modules    tag, length, u32 0
//
//   body       u32 name, u32 lines, u32 inlined calls; the lines; each inlined call: u32 place, a body
//   line       u32 place, u32 targets, u64 count; each target: u32 kind, u64 name, u64 count
//   place      the line's offset from the function's declaration << 16 | a discriminator
#include "model/export/afdo.h"

#include "model/export/target_sum.h"
#include "model/profile/for_gcc.h"

#define MAGIC 0x67636461 // "gcda"
#define VERSION 2
#define TAG_NAMES 0xaa000000
#define TAG_FUNCTIONS 0xac000000
#define TAG_MODULES 0xae000000
#define TARGET_OF_INDIRECT_CALL 7

typedef struct {
    GString *names, *functions; // the contents of those sections
    GHashTable *name_indexes;   // an interned name -> its index
} AfdoWriter;

static void append_u32(GString *bytes, uint32_t value)
{
    uint32_t stored = GUINT32_TO_LE(value);
    g_string_append_len(bytes, (const char *)&stored, sizeof stored);
}

static void append_u64(GString *bytes, uint64_t value)
{
    uint64_t stored = GUINT64_TO_LE(value);
    g_string_append_len(bytes, (const char *)&stored, sizeof stored);
}

// Adds the name to the table if it is new.
static uint32_t name_index(AfdoWriter *writer, const char *name)
{
    void *known;
    if (g_hash_table_lookup_extended(writer->name_indexes, name, NULL, &known))
        return GPOINTER_TO_UINT(known);

    g_autoptr(GString) text = g_string_new(NULL);
    site_append_name(text, name);
    append_u32(writer->names, (uint32_t)text->len + 1);
    g_string_append_len(writer->names, text->str, (gssize)text->len + 1);

    guint index = g_hash_table_size(writer->name_indexes);
    g_hash_table_insert(writer->name_indexes, (void *)name, GUINT_TO_POINTER(index));
    return index;
}

static uint32_t place_of(LineLocation location)
{
    return location_offset(location) << 16;
}

static void append_line(AfdoWriter *writer, const ProfileLine *line)
{
    guint target_count = line->targets ? line->targets->len : 0;
    append_u32(writer->functions, place_of(line->location));
    append_u32(writer->functions, target_count);
    append_u64(writer->functions, line->count);

    for (guint i = 0; i < target_count; i++) {
        const CallTarget *target = &g_array_index(line->targets, CallTarget, i);
        append_u32(writer->functions, TARGET_OF_INDIRECT_CALL);
        append_u64(writer->functions, name_index(writer, target->name));
        append_u64(writer->functions, target->count);
    }
}

static void append_body(AfdoWriter *writer, const Body *body)
{
    g_autoptr(GPtrArray) inlined = body_children(body);
    append_u32(writer->functions, name_index(writer, body->name));
    append_u32(writer->functions, body->lines->len);
    append_u32(writer->functions, inlined->len);

    for (guint i = 0; i < body->lines->len; i++)
        append_line(writer, &g_array_index(body->lines, ProfileLine, i));

    for (guint i = 0; i < inlined->len; i++) {
        const Body *callee = inlined->pdata[i];
        append_u32(writer->functions, place_of(callee->site));
        append_body(writer, callee);
    }
}

static void append_section(GString *file, uint32_t tag, uint32_t count, const GString *contents)
{
    append_u32(file, tag);
    append_u32(file, 0);
    append_u32(file, count);
    if (contents)
        g_string_append_len(file, contents->str, (gssize)contents->len);
}

static void write_profile(const Profile *profile, FILE *out)
{
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) functions = g_string_new(NULL);
    g_autoptr(GHashTable) name_indexes = g_hash_table_new(NULL, NULL);
    AfdoWriter writer = {.names = names, .functions = functions, .name_indexes = name_indexes};
    name_index(&writer, "");

    g_autoptr(GPtrArray) bodies = body_children(profile_root(profile));
    for (guint i = 0; i < bodies->len; i++) {
        const Body *body = bodies->pdata[i];
        append_u64(functions, body->head);
        append_body(&writer, body);
    }

    g_autoptr(GString) file = g_string_new(NULL);
    append_u32(file, MAGIC);
    append_u32(file, VERSION);
    append_u32(file, 0);
    append_section(file, TAG_NAMES, g_hash_table_size(name_indexes), names);
    append_section(file, TAG_FUNCTIONS, bodies->len, functions);
    append_section(file, TAG_MODULES, 0, NULL);
    fwrite(file->str, 1, file->len, out);
}

bool afdo_write(const ExportJob *job, FILE *out, GError **error)
{
    g_autoptr(TargetCounts) counts = target_sum_collect(job, SUM_FLAT, error);
    if (!counts)
        return false;

    g_autoptr(FlatCounts) flat = flat_counts_new(counts);
    g_autoptr(Profile) profile = for_gcc_profile(flat, job->notes);
    if (!profile_root(profile)->first_child)
        return target_fail_without_lines(counts->target, error);
    if (!progress_check(job->progress, error))
        return false;

    write_profile(profile, out);
    return true;
}
