#include "decode/binary/dwarf_search.h"

#include "decode/binary/debug_file.h"
#include "decode/binary/download.h"
#include "decode/binary/search.h"
#include "decode/elf/build_id.h"

// How a file names the shared one: in .gnu_debugaltlink, or in DWARF 5's .debug_sup.
typedef struct {
    const char *name; // NULL if there is no link; empty in the shared file's own .debug_sup
    BuildId id;       // for .debug_sup, a checksum that the shared file's .debug_sup repeats
} SharedLink;

static BuildId read_id(Bytes bytes)
{
    BuildId id = {.size = (uint8_t)MIN(bytes_left(&bytes), sizeof id.bytes)};
    bytes_copy(&bytes, id.bytes, id.size);
    return id;
}

static SharedLink read_link(const ElfFile *file)
{
    Bytes bytes = elf_file_bytes(file, elf_file_section(file, ".gnu_debugaltlink"));
    if (bytes_left(&bytes) > 0) {
        const char *name = bytes_string(&bytes);
        return (SharedLink){.name = name, .id = read_id(bytes)};
    }

    bytes = elf_file_bytes(file, elf_file_section(file, ".debug_sup"));
    if (bytes_left(&bytes) == 0)
        return (SharedLink){0};
    bytes_skip(&bytes, sizeof(uint16_t) + 1); // the version, and whether this is the shared file
    const char *name = bytes_string(&bytes);
    return (SharedLink){.name = name, .id = read_id(bytes_cut(&bytes, bytes_uleb(&bytes)))};
}

// Adds a path as it is, and under --symfs. One that is relative is taken from `directory`.
static void add_path(GPtrArray *paths, const SearchPlaces *places, const char *directory, const char *name)
{
    char *path = g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(directory, name, NULL);
    if (places->symfs && g_path_is_absolute(path))
        g_ptr_array_add(paths, g_build_filename(places->symfs, path, NULL));
    g_ptr_array_add(paths, path);
}

// Adds a file's base name in `directory`, at the top of --symfs and beside the trace.
static void add_moved_paths(GPtrArray *paths, const SearchPlaces *places, const char *directory,
                            const char *name)
{
    g_autofree char *base_name = g_path_get_basename(name);
    g_ptr_array_add(paths, g_build_filename(directory, base_name, NULL));
    search_add_beside(paths, places, base_name);
}

// NULL if nothing is there. Of the reasons why files cannot be used, `problem` keeps the first.
static ElfFile *open_candidate(const char *path, GError **problem)
{
    if (!path || !g_file_test(path, G_FILE_TEST_EXISTS))
        return NULL;
    return elf_file_open(path, *problem ? NULL : problem);
}

static DwarfFile *try_shared_file(const char *path, SharedLink link, GError **problem)
{
    g_autoptr(ElfFile) file = open_candidate(path, problem);
    if (!file)
        return NULL;

    GError **error = *problem ? NULL : problem;
    SharedLink own = read_link(file);
    if (build_id_matches(&link.id, &file->build_id) || build_id_matches(&link.id, &own.id))
        return dwarf_file_open(file, error);
    error_fail(error, "%s: is of another build, or is cut short", path);
    return NULL;
}

bool dwarf_search_shared_file(const Binary *binary, const ElfFile *file, DwarfFile **shared, GError **error)
{
    *shared = NULL;
    SharedLink link = read_link(file);
    if (!link.name || !*link.name)
        return true;

    g_autofree char *directory = elf_file_directory(file);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_path(paths, binary->places, directory, link.name);
    if (link.id.size)
        debug_file_add_paths_by_id(paths, binary->places, &link.id);
    add_moved_paths(paths, binary->places, directory, link.name);

    g_autoptr(GError) problem = NULL;
    for (guint i = 0; i < paths->len && !*shared; i++)
        *shared = try_shared_file(paths->pdata[i], link, &problem);
    if (!*shared) {
        g_autofree char *downloaded = download_debug_file(&link.id, binary->info.name, NULL);
        *shared = try_shared_file(downloaded, link, &problem);
    }

    if (*shared)
        return true;
    if (problem)
        return error_fail(error, "%s", problem->message);
    return error_fail(error,
                      "%s: needs %s, which dwz shares among packages and which was not found; install it, or "
                      "put it under --symfs",
                      file->path, link.name);
}

SplitFile *dwarf_search_package(const Binary *binary, const ElfFile *file, GError **error)
{
    g_autofree char *directory = elf_file_directory(file);
    g_autofree char *recorded = g_strconcat(binary->info.path, ".dwp", NULL);
    g_autofree char *installed = g_build_filename(SYSTEM_DEBUG_DIRECTORY, recorded, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strconcat(binary->file->path, ".dwp", NULL));
    g_ptr_array_add(paths, g_strconcat(file->path, ".dwp", NULL));
    add_path(paths, binary->places, directory, recorded);
    add_path(paths, binary->places, directory, installed);
    add_moved_paths(paths, binary->places, directory, recorded);

    g_autoptr(GError) problem = NULL;
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(ElfFile) candidate = open_candidate(paths->pdata[i], &problem);
        SplitFile *package = candidate ? split_file_open(candidate, problem ? NULL : &problem) : NULL;
        if (package)
            return package;
    }
    if (problem)
        g_propagate_error(error, g_steal_pointer(&problem));
    return NULL;
}

static SplitUnit *try_split_unit(const char *path, const Skeleton *skeleton, GError **problem)
{
    g_autoptr(ElfFile) candidate = open_candidate(path, problem);
    if (!candidate)
        return NULL;

    GError **error = *problem ? NULL : problem;
    g_autoptr(SplitFile) file = split_file_open(candidate, error);
    return file ? split_unit_open(file, skeleton, error) : NULL;
}

SplitUnit *dwarf_search_split_unit(const Binary *binary, const ElfFile *file, const SplitFile *package,
                                   const Skeleton *skeleton, GError **error)
{
    g_autoptr(GError) problem = NULL;
    SplitUnit *unit = package ? split_unit_open(package, skeleton, &problem) : NULL;
    if (unit)
        return unit;

    g_autofree char *directory = elf_file_directory(file);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_path(paths, binary->places, directory, skeleton->name);
    if (skeleton->build_directory) {
        g_autofree char *built_in = g_canonicalize_filename(skeleton->build_directory, directory);
        add_path(paths, binary->places, built_in, skeleton->name);
    }
    add_moved_paths(paths, binary->places, directory, skeleton->name);

    for (guint i = 0; i < paths->len && !unit; i++)
        unit = try_split_unit(paths->pdata[i], skeleton, &problem);
    if (!unit && problem)
        g_propagate_error(error, g_steal_pointer(&problem));
    return unit;
}
