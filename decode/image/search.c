#include "decode/image/search.h"

#include "decode/image/build_id.h"

#include <string.h>
#include <zlib.h>

#define MOST_RECORDED_PATHS 16
#define DELETED_MARK " (deleted)"
#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

char *search_undeleted_path(const char *path)
{
    return g_strndup(path, strlen(path) - (g_str_has_suffix(path, DELETED_MARK) ? strlen(DELETED_MARK) : 0));
}

static const BuildId *recorded_id(const Binary *binary)
{
    static const BuildId none;
    return binary->mapping ? &binary->mapping->build_id : &none;
}

static bool suits_machine(const ElfFile *file, const Recording *recording)
{
    if (!recording->arch)
        return true;
    if (file->machine == EM_X86_64 && g_pattern_match_simple("i?86", recording->arch))
        return false;
    return elf_file_is_x86(file) == recording->is_x86;
}

static bool check_file(Binary *binary, const ElfFile *file, GError **error)
{
    const BuildId *wanted = recorded_id(binary);
    if (wanted->size && !build_id_matches(wanted, &file->build_id)) {
        binary->info.status = BINARY_MISMATCHED;
        g_autofree char *id = build_id_text(&file->build_id);
        return error_fail(error, "%s: its build id is %s, not %s", file->path, id ? id : "absent",
                          binary->info.build_id);
    }
    if (!file->code->len)
        return error_fail(error, "%s: holds no loadable code", file->path);
    if (!wanted->size && !suits_machine(file, binary->places->recording))
        return error_fail(error, "%s: not built for %s", file->path, binary->places->recording->arch);
    return true;
}

static void set_build_id(Binary *binary, const BuildId *id)
{
    g_autofree char *text = build_id_text(id);
    binary->info.build_id = text ? binary_keep(binary, "%s", text) : NULL;
}

static void note_tried(Binary *binary, const char *reason)
{
    if (!g_ptr_array_find_with_equal_func(binary->info.tried, reason, g_str_equal, NULL))
        g_ptr_array_add(binary->info.tried, (void *)binary_keep(binary, "%s", reason));
}

static bool try_file(Binary *binary, ElfFile *file)
{
    g_autoptr(GError) error = NULL;
    if (!check_file(binary, file, &error)) {
        note_tried(binary, error->message);
        return false;
    }
    binary->file = elf_file_ref(file);
    binary->code = g_array_ref(file->code);
    binary->sections = g_array_ref(file->sections);
    binary->info.status = BINARY_FOUND;
    binary->info.found_at = file->path;
    binary->info.is_verified = recorded_id(binary)->size;
    binary->info.is_32_bit = file->machine == EM_386 || (file->is_32_bit && file->machine != EM_X86_64);
    set_build_id(binary, &file->build_id);
    return true;
}

static bool try_paths(Binary *binary, const GPtrArray *paths)
{
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(ElfFile) file = elf_file_open(paths->pdata[i], &error);
        if (!file)
            note_tried(binary, error->message);
        else if (try_file(binary, file))
            return true;
    }
    return false;
}

// FOLDER/.build-id/ab/cdef...SUFFIX
static char *path_by_id(const char *folder, const BuildId *id, const char *suffix)
{
    g_autofree char *hex = build_id_text(id);
    return g_strdup_printf("%s/.build-id/%.2s/%s%s", folder, hex, hex + 2, suffix);
}

// perf's cache has a folder for each build id, or in its first versions just the file.
static void add_cached(GPtrArray *paths, const SearchPlaces *places, const BuildId *id, const char *member)
{
    static const uint8_t short_sizes[] = {16, 8};
    if (!id->size)
        return;
    g_autofree char *entry = path_by_id(places->buildid_dir, id, "");
    for (size_t i = 0; i < G_N_ELEMENTS(short_sizes) && !g_file_test(entry, G_FILE_TEST_EXISTS); i++) {
        BuildId unpadded = *id;
        unpadded.size = short_sizes[i];
        if (!build_id_matches(id, &unpadded))
            break;
        g_free(entry);
        entry = path_by_id(places->buildid_dir, &unpadded, "");
    }
    bool is_file = g_file_test(entry, G_FILE_TEST_IS_REGULAR);
    g_ptr_array_add(paths, is_file ? g_steal_pointer(&entry) : g_build_filename(entry, member, NULL));
}

static void add_recorded_path(GPtrArray *paths, const Binary *binary, const char *recorded)
{
    const char *symfs = binary->places->symfs;
    g_autofree char *path = search_undeleted_path(recorded);
    if (symfs)
        g_ptr_array_add(paths, g_build_filename(symfs, path, NULL));
    // What lies here at the path of a deleted file, or of another machine's, is most likely something else.
    if (recorded_id(binary)->size || (!symfs && strcmp(path, recorded) == 0))
        g_ptr_array_add(paths, g_strdup(path));
}

static void add_file_paths(GPtrArray *paths, const Binary *binary)
{
    const SearchPlaces *places = binary->places;
    if (binary->mapping->copy)
        g_ptr_array_add(paths, g_strdup(binary->mapping->copy));
    for (guint i = 0; i < MIN(binary->paths->len, MOST_RECORDED_PATHS); i++)
        add_recorded_path(paths, binary, binary->paths->pdata[i]);
    add_cached(paths, places, recorded_id(binary), "elf");
    if (places->symfs)
        g_ptr_array_add(paths, g_build_filename(places->symfs, binary->info.name, NULL));
    if (places->recording->folder)
        g_ptr_array_add(paths, g_build_filename(places->recording->folder, binary->info.name, NULL));
}

static const char *remedy_for(const Binary *binary)
{
    switch (binary->info.kind) {
    case BINARY_KERNEL:
        return "record with `perf record --kcore`";
    case BINARY_VDSO:
        return "pass the recording machine's ~/.debug with --buildid-dir DIR";
    case BINARY_ANONYMOUS:
        return "have the JIT write a jitdump file, and run `perf inject --jit`";
    case BINARY_UNMAPPED:
        return "pass the code with --memory FILE@ADDRESS";
    default:
        return binary->info.status == BINARY_MISMATCHED
                   ? "pass the build that was recorded with --binary FILE, or record again"
                   : "pass it with --binary FILE, or a copy of the machine's files with --symfs DIR";
    }
}

void search_binary(Binary *binary)
{
    set_build_id(binary, recorded_id(binary));
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (binary->given)
        try_file(binary, binary->given);
    else if (binary->info.kind == BINARY_FILE)
        add_file_paths(paths, binary);
    else if (binary->info.kind == BINARY_VDSO)
        add_cached(paths, binary->places, recorded_id(binary), "vdso");
    try_paths(binary, paths);
    if (binary->info.status != BINARY_FOUND)
        binary->info.remedy = remedy_for(binary);
}

// The .gnu_debuglink section: a file's name, then its checksum.
typedef struct {
    const char *name; // NULL when there is no link
    uint32_t checksum;
} DebugLink;

static DebugLink debug_link_of(const ElfFile *file)
{
    const Section *section = elf_file_section(file, ".gnu_debuglink");
    Bytes bytes = elf_file_bytes(file, section);
    DebugLink link = {.name = bytes_string(&bytes)};
    bytes_skip(&bytes, 3 - strlen(link.name) % 4);
    link.checksum = bytes_u32(&bytes);
    return bytes.failed ? (DebugLink){0} : link;
}

static bool is_debug_file_of(const ElfFile *candidate, const ElfFile *file, DebugLink link)
{
    if (!elf_file_has_dwarf(candidate) &&
        (elf_file_section(file, ".symtab") || !elf_file_section(candidate, ".symtab")))
        return false;
    if (file->build_id.size)
        return build_id_matches(&file->build_id, &candidate->build_id);
    return link.name && crc32_z(0, candidate->bytes, candidate->size) == link.checksum;
}

static void add_linked_paths(GPtrArray *paths, const Binary *binary, const char *name)
{
    g_autofree char *real_path = realpath(binary->file->path, NULL);
    g_autofree char *folder = g_path_get_dirname(real_path ? real_path : binary->file->path);
    g_autofree char *recorded_folder = g_path_get_dirname(binary->info.path);
    const SearchPlaces *places = binary->places;
    g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_add(paths, g_build_filename(folder, ".debug", name, NULL));
    g_ptr_array_add(paths, g_build_filename(SYSTEM_DEBUG_FOLDER, folder, name, NULL));
    g_ptr_array_add(paths, g_build_filename(recorded_folder, name, NULL));
    if (places->symfs)
        g_ptr_array_add(paths,
                        g_build_filename(places->symfs, SYSTEM_DEBUG_FOLDER, recorded_folder, name, NULL));
    if (places->recording->folder)
        g_ptr_array_add(paths, g_build_filename(places->recording->folder, name, NULL));
}

static void add_debug_paths_by_id(GPtrArray *paths, const SearchPlaces *places, const BuildId *id)
{
    if (places->symfs) {
        g_autofree char *folder = g_build_filename(places->symfs, SYSTEM_DEBUG_FOLDER, NULL);
        g_ptr_array_add(paths, path_by_id(folder, id, ".debug"));
    }
    g_ptr_array_add(paths, path_by_id(SYSTEM_DEBUG_FOLDER, id, ".debug"));
    g_ptr_array_add(paths, path_by_id(places->buildid_dir, id, ".debug"));
    add_cached(paths, places, id, "debug");
    add_cached(paths, places, id, "elf"); // perf may have kept it from before it was stripped
}

ElfFile *search_debug_file(Binary *binary)
{
    const ElfFile *file = binary->file;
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
