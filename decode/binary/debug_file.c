#include "decode/binary/debug_file.h"

#include "decode/binary/search.h"
#include "decode/elf/build_id.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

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

static void add_debug_paths_by_id(GPtrArray *paths, const SearchPlaces *places, const BuildId *id)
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

ElfFile *debug_file_search(const Binary *binary)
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
        add_debug_paths_by_id(paths, binary->places, &file->build_id);

    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(ElfFile) candidate = elf_file_open(paths->pdata[i], NULL);
        if (candidate && is_debug_file_of(candidate, file, link))
            return g_steal_pointer(&candidate);
    }
    return NULL;
}
