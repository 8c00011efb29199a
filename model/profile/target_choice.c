#include "model/profile/target_choice.h"

#include <string.h>

#define MAX_LISTED 8

typedef struct {
    Session *session;
    const Selection *selection;
    const char *name;
} BinaryQuery;

typedef bool (*BinaryTest)(const BinaryQuery *query, const BinaryInfo *info);

static bool is_named(const BinaryQuery *query, const BinaryInfo *info)
{
    if (strcmp(info->path, query->name) == 0 || strcmp(info->name, query->name) == 0)
        return true;
    if (!info->found_at)
        return false;
    g_autofree char *wanted = g_canonicalize_filename(query->name, NULL);
    g_autofree char *found = g_canonicalize_filename(info->found_at, NULL);
    return strcmp(wanted, found) == 0 || strcmp(strrchr(found, '/') + 1, query->name) == 0;
}

static bool was_given(const BinaryQuery *query G_GNUC_UNUSED, const BinaryInfo *info)
{
    return info->was_given;
}

static bool is_file(const BinaryQuery *query G_GNUC_UNUSED, const BinaryInfo *info)
{
    return info->is_mapped && (info->kind == BINARY_FILE || info->kind == BINARY_KERNEL);
}

static bool is_main(const BinaryQuery *query G_GNUC_UNUSED, const BinaryInfo *info)
{
    return info->is_main;
}

static bool thread_is_selected(const Selection *selection, const Thread *thread)
{
    return selection_list_has(selection->pids, thread->pid) &&
           selection_list_has(selection->tids, thread->tid) && (thread->samples || thread->may_have_flow);
}

static bool maps_binary(const MemoryMap *memory_map, BinaryId binary)
{
    Region region = memory_map_region(memory_map, 0);
    while (region.binary != binary) {
        if (region.end == UINT64_MAX || region.end <= region.start)
            return false;
        region = memory_map_region(memory_map, region.end);
    }
    return true;
}

static bool is_selected_main(const BinaryQuery *query, const BinaryInfo *info)
{
    const Schedule *schedule = query->session->schedule;
    for (uint32_t i = 0; info->is_main && i < schedule->threads->len; i++) {
        const Thread *thread = schedule_thread(schedule, i);
        if (thread_is_selected(query->selection, thread) &&
            maps_binary(image_memory_map(query->session->image, thread->pid, NO_TIME), info->id))
            return true;
    }
    return false;
}

// The binaries (Binary *) that pass the test.
static GPtrArray *find_binaries(const BinaryQuery *query, BinaryTest test)
{
    const Image *image = query->session->image;
    GPtrArray *found = g_ptr_array_new();
    for (size_t id = UNMAPPED_BINARY + 1; id < image_binary_count(image); id++)
        if (test(query, binary_info(image_binary(image, (BinaryId)id))))
            g_ptr_array_add(found, image_binary(image, (BinaryId)id));
    return found;
}

static char *list_binaries(const GPtrArray *binaries)
{
    GString *text = g_string_new(binaries->len ? NULL : "none");
    for (guint i = 0; i < MIN(binaries->len, MAX_LISTED); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", binary_info(binaries->pdata[i])->path);
    if (binaries->len > MAX_LISTED)
        g_string_append_printf(text, " and %u more", binaries->len - MAX_LISTED);
    return g_string_free(text, false);
}

static bool is_usable(Binary *binary)
{
    return binary_info(binary)->status == BINARY_FOUND && binary_info(binary)->is_mapped;
}

// The one binary that the list comes to, or NULL. A recording may contain several builds under one name, of
// which the user has one. If the user has none, the first stands for all, and target_check() explains it.
static Binary *sole_binary(const GPtrArray *binaries)
{
    if (binaries->len == 0)
        return NULL;

    Binary *first = binaries->pdata[0], *usable = NULL;
    for (guint i = 0; i < binaries->len; i++) {
        Binary *binary = binaries->pdata[i];
        if (strcmp(binary_info(binary)->name, binary_info(first)->name) != 0)
            return NULL;
        if (!is_usable(binary))
            continue;
        if (usable)
            return NULL;
        usable = binary;
    }
    return usable ? usable : first;
}

static void fail_to_choose(const BinaryQuery *query, const GPtrArray *candidates, GError **error)
{
    const char *path = query->session->recording->path;
    g_autoptr(GPtrArray) files = find_binaries(query, is_file);
    g_autofree char *list = list_binaries(candidates->len ? candidates : files);

    if (candidates->len)
        error_fail(error, "%s: a profile describes one binary; give --target with one of %s", path, list);
    else if (query->name)
        error_fail(error, "%s maps no binary named %s; give --target with one of those it maps: %s", path,
                   query->name, list);
    else if (files->len)
        error_fail(error, "%s shows no main executable to profile; give --target with one of %s", path, list);
    else
        error_fail(error, "%s names no binary to profile; give it with --binary FILE", path);
}

Binary *target_choose(Session *session, const Selection *selection, const char *name, GError **error)
{
    static const BinaryTest by_name[] = {is_named, NULL};
    static const BinaryTest by_default[] = {was_given, is_main, is_selected_main, NULL};

    BinaryQuery query = {.session = session, .selection = selection, .name = name};
    g_autoptr(GPtrArray) candidates = g_ptr_array_new(); // the longest list, for the error
    for (const BinaryTest *test = name ? by_name : by_default; *test; test++) {
        g_autoptr(GPtrArray) found = find_binaries(&query, *test);
        Binary *binary = sole_binary(found);
        if (binary)
            return binary;
        if (found->len > candidates->len) {
            g_ptr_array_unref(candidates);
            candidates = g_steal_pointer(&found);
        }
    }

    fail_to_choose(&query, candidates, error);
    return NULL;
}

bool target_check(Session *session, Binary *binary, GError **error)
{
    const BinaryInfo *info = binary_info(binary);
    const char *trace = session->recording->path;
    if (!session->recording->is_x86)
        return error_fail(error, "%s was recorded on %s; ptview counts only x86 code", trace,
                          session->recording->arch);
    if (info->status == BINARY_MISMATCHED)
        return error_fail(error, "%s was recorded with another build of %s, whose build id is %s; %s", trace,
                          info->name, info->build_id, info->remedy);
    if (info->status == BINARY_MISSING)
        return error_fail(error, "%s, which %s maps, is missing; %s", info->path, trace, info->remedy);
    if (info->is_mapped)
        return true;

    BinaryQuery query = {.session = session};
    g_autoptr(GPtrArray) mains = find_binaries(&query, is_main);
    g_autofree char *list = list_binaries(mains);
    return error_fail(error,
                      "%s matches no mapping in %s, by build id or by name; give --binary with the file that "
                      "was recorded (its programs: %s)",
                      info->path, trace, list);
}
