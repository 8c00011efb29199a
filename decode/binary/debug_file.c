#include "decode/binary/debug_file.h"

#include "decode/binary/download.h"
#include "decode/binary/search.h"
#include "decode/elf/build_id.h"
#include "decode/elf/module.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

// The .gnu_debuglink section: a file's name, then its checksum.
typedef struct {
    const char *name; // NULL when there is no link
    uint32_t checksum;
} DebugLink;

static DebugLink debug_link_of(ElfFile *file)
{
    DebugLink link = {0};
    g_mutex_lock(&file->lock);
    link.name = dwelf_elf_gnu_debuglink(file->elf, &link.checksum);
    g_mutex_unlock(&file->lock);
    return link;
}

static bool is_debug_file_of(const ElfFile *candidate, const ElfFile *file, DebugLink link)
{
    bool adds_symbols = elf_file_section(candidate, ".symtab") && !elf_file_section(file, ".symtab");
    if (!elf_file_has_dwarf(candidate) && !adds_symbols)
        return false;

    if (file->build_id.size)
        return build_id_matches(&file->build_id, &candidate->build_id);
    return link.name && crc32_z(0, candidate->bytes, candidate->size) == link.checksum;
}

// The places where gdb looks for the file that .gnu_debuglink names.
static void add_linked_paths(GPtrArray *paths, const Binary *binary, const char *name)
{
    g_autofree char *directory = elf_file_directory(binary->file);
    g_autofree char *recorded_directory = g_path_get_dirname(binary->info.path);
    const SearchPlaces *places = binary->places;

    g_ptr_array_add(paths, g_build_filename(directory, name, NULL));
    g_ptr_array_add(paths, g_build_filename(directory, ".debug", name, NULL));
    g_ptr_array_add(paths, g_build_filename(SYSTEM_DEBUG_DIRECTORY, directory, name, NULL));
    g_ptr_array_add(paths, g_build_filename(recorded_directory, name, NULL));
    if (places->symfs)
        g_ptr_array_add(
            paths, g_build_filename(places->symfs, SYSTEM_DEBUG_DIRECTORY, recorded_directory, name, NULL));
    search_add_beside(paths, places, name);
}

void debug_file_add_paths_by_id(GPtrArray *paths, const SearchPlaces *places, const BuildId *id)
{
    if (places->symfs) {
        g_autofree char *directory = g_build_filename(places->symfs, SYSTEM_DEBUG_DIRECTORY, NULL);
        g_ptr_array_add(paths, search_path_by_id(directory, id, ".debug"));
    }
    g_ptr_array_add(paths, search_path_by_id(SYSTEM_DEBUG_DIRECTORY, id, ".debug"));
    g_ptr_array_add(paths, search_path_by_id(places->buildid_dir, id, ".debug"));
    search_add_cached(paths, places, id, "debug");
    search_add_cached(paths, places, id, "elf"); // perf may have cached the binary before it was stripped
}

// NULL unless the binary's debug file is at `path`. If what is there was meant to be, `problem` says why it
// is not, unless it is set already.
static ElfFile *try_path(const char *path, const ElfFile *file, DebugLink link, GError **problem)
{
    if (!path || !g_file_test(path, G_FILE_TEST_EXISTS))
        return NULL;
    GError **error = *problem ? NULL : problem;
    g_autoptr(ElfFile) candidate = elf_file_open(path, error);
    if (!candidate)
        return NULL;
    if (is_debug_file_of(candidate, file, link))
        return g_steal_pointer(&candidate);

    if (elf_file_has_dwarf(candidate))
        error_fail(error, "%s: is of another build", path);
    else if (!elf_file_section(candidate, ".text") && candidate->size != file->size)
        error_fail(error, "%s: is damaged or cut short", path);
    return NULL;
}

static ElfFile *find_debug_file(Binary *binary)
{
    ElfFile *file = binary->file;
    DebugLink link = debug_link_of(file);
    const GPtrArray *given = binary->places->given;
    for (guint i = 0; i < given->len; i++)
        if (given->pdata[i] != file && is_debug_file_of(given->pdata[i], file, link))
            return elf_file_ref(given->pdata[i]);

    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (link.name)
        add_linked_paths(paths, binary, link.name);
    if (file->build_id.size)
        debug_file_add_paths_by_id(paths, binary->places, &file->build_id);

    g_autoptr(GError) problem = NULL;
    ElfFile *found = NULL;
    for (guint i = 0; i < paths->len && !found; i++)
        found = try_path(paths->pdata[i], file, link, &problem);
    if (!found) {
        g_autofree char *downloaded = download_debug_file(&file->build_id, binary->info.name, NULL);
        found = try_path(downloaded, file, link, &problem);
    }

    if (!found && problem && !elf_file_has_dwarf(file))
        binary_note_debug_problem(binary, "%s", problem->message);
    return found;
}

ElfFile *debug_file_search(Binary *binary)
{
    g_autoptr(ElfFile) found = find_debug_file(binary);
    if (found && elf_file_is_module(found))
        return module_load(found, binary->file->base, NULL);
    return g_steal_pointer(&found);
}
