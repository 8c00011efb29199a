#include "decode/binary/search.h"

#include "decode/binary/download.h"
#include "decode/binary/this_machine.h"
#include "decode/elf/build_id.h"
#include "decode/sorted.h"

#include <string.h>

#define MOST_RECORDED_PATHS 16
#define X86_PAGE_SIZE 4096
#define IN_RECORDING "the recording itself"
#define DELETED_MARK " (deleted)"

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

// Whether `file` is this machine's build of a file that another machine had at the same path. Without a build
// id, the only sign is that it has no code at the offset that was mapped.
static bool is_other_local_build(const Binary *binary, const ElfFile *file)
{
    if (binary->given || binary->mapping->is_whole_module || binary->info.kind == BINARY_KERNEL ||
        strcmp(file->path, binary->info.path) != 0 || !this_machine_is_foreign(binary->places->recording))
        return false;

    uint64_t offset = binary->mapping->file_offset;
    const Segment *segment = sorted_floor(file->code, offset + X86_PAGE_SIZE - 1);
    return !segment || offset >= segment->offset + segment->size;
}

// Fails, with the reason, if `file` cannot be the binary.
static bool check_file(Binary *binary, const ElfFile *file, GError **error)
{
    if (!binary->mapping) // a --binary with no mapping to compare it with
        return true;

    const BuildId *wanted = &binary->mapping->build_id;
    if (wanted->size && !build_id_matches(wanted, &file->build_id)) {
        binary->info.status = BINARY_MISMATCHED;
        g_autofree char *id = build_id_text(&file->build_id);
        return error_fail(error, "%s: has %s%s, but %s was recorded", file->path,
                          id ? "build id " : "no build id", id ? id : "", binary->info.build_id);
    }

    if (!file->code->len && !(elf_file_is_module(file) && binary->info.kind == BINARY_KERNEL))
        return error_fail(error, "%s: contains no loadable code", file->path);
    if (binary->info.kind == BINARY_VDSO && file->is_32_bit != (binary->mapping->start <= UINT32_MAX))
        return error_fail(error, "%s: not for processes of this word size", file->path);
    if (!wanted->size && !suits_machine(file, binary->places->recording))
        return error_fail(error, "%s: not built for %s", file->path, binary->places->recording->arch);
    if (!wanted->size && is_other_local_build(binary, file))
        return error_fail(error, "%s: another build, with no code where the recorded one had it", file->path);
    return true;
}

static void set_build_id(Binary *binary, const BuildId *id)
{
    g_autofree char *text = build_id_text(id);
    binary->info.build_id = text ? binary_keep(binary, "%s", text) : NULL;
}

void search_begin(Binary *binary)
{
    set_build_id(binary, recorded_id(binary));
}

void search_note_tried(Binary *binary, const char *reason)
{
    if (!g_ptr_array_find_with_equal_func(binary->info.tried, reason, g_str_equal, NULL))
        g_ptr_array_add(binary->info.tried, (void *)binary_keep(binary, "%s", reason));
}

static bool try_file(Binary *binary, ElfFile *file)
{
    g_autoptr(GError) error = NULL;
    if (!check_file(binary, file, &error)) {
        search_note_tried(binary, error->message);
        return false;
    }

    binary->file = elf_file_ref(file);
    binary->sections = g_array_ref(file->sections);
    binary_set_code(binary, file->code, file->path);
    binary->info.is_verified = recorded_id(binary)->size;
    binary->info.is_32_bit = file->is_32_bit && file->machine != EM_X86_64; // x32 runs in 64-bit mode
    set_build_id(binary, &file->build_id);
    return true;
}

static bool try_path(Binary *binary, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ElfFile) file = elf_file_open(path, &error);
    if (!file)
        search_note_tried(binary, error->message);
    return file && try_file(binary, file);
}

bool search_try(Binary *binary, const GPtrArray *paths)
{
    if (binary->given)
        return try_file(binary, binary->given);

    for (guint i = 0; i < paths->len; i++)
        if (try_path(binary, paths->pdata[i]))
            return true;
    return false;
}

bool search_try_servers(Binary *binary)
{
    if (binary->given)
        return false;

    g_autoptr(GError) error = NULL;
    g_autofree char *path = download_binary(recorded_id(binary), binary->info.name, &error);
    if (error)
        search_note_tried(binary, error->message);
    return path && try_path(binary, path);
}

char *search_path_by_id(const char *directory, const BuildId *id, const char *suffix)
{
    g_autofree char *hex = build_id_text(id);
    return g_strdup_printf("%s/.build-id/%.2s/%s%s", directory, hex, hex + 2, suffix);
}

char *search_cache_entry(const SearchPlaces *places, const BuildId *id)
{
    // A recording may have padded the id with zeros that the cache's name lacks.
    for (BuildId unpadded = *id; build_id_matches(id, &unpadded); unpadded.size--) {
        g_autofree char *entry = search_path_by_id(places->buildid_dir, &unpadded, "");
        if (unpadded.size > 1 && g_file_test(entry, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&entry);
    }
    return search_path_by_id(places->buildid_dir, id, "");
}

// A cache entry is a directory, or in the first versions of perf the file itself.
void search_add_cached(GPtrArray *paths, const SearchPlaces *places, const BuildId *id, const char *member)
{
    if (!id->size)
        return;
    g_autofree char *entry = search_cache_entry(places, id);
    if (g_file_test(entry, G_FILE_TEST_IS_REGULAR))
        g_ptr_array_add(paths, g_steal_pointer(&entry));
    else
        g_ptr_array_add(paths, g_build_filename(entry, member, NULL));
}

void search_add_recorded(GPtrArray *paths, const Binary *binary, const char *recorded_path)
{
    const char *symfs = binary->places->symfs;
    g_autofree char *path = search_undeleted_path(recorded_path);
    if (symfs)
        g_ptr_array_add(paths, g_build_filename(symfs, path, NULL));

    // The local file at the path of a deleted file, or of another machine's file, is most likely a different
    // one. It is tried only if a build id can confirm it.
    if (recorded_id(binary)->size || (!symfs && strcmp(path, recorded_path) == 0))
        g_ptr_array_add(paths, g_strdup(path));
}

void search_add_beside(GPtrArray *paths, const SearchPlaces *places, const char *name)
{
    if (places->symfs)
        g_ptr_array_add(paths, g_build_filename(places->symfs, name, NULL));
    if (places->recording->folder)
        g_ptr_array_add(paths, g_build_filename(places->recording->folder, name, NULL));
}

void search_file(Binary *binary)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (binary->mapping && binary->mapping->copy)
        g_ptr_array_add(paths, g_strdup(binary->mapping->copy));
    for (guint i = 0; i < MIN(binary->paths->len, MOST_RECORDED_PATHS); i++)
        search_add_recorded(paths, binary, binary->paths->pdata[i]);
    search_add_cached(paths, binary->places, recorded_id(binary), "elf");
    search_add_beside(paths, binary->places, binary->info.name);
    if (!search_try(binary, paths))
        search_try_servers(binary);
}

static bool try_saved_vdso(Binary *binary)
{
    const SoftwareFacts *facts = binary->places->recording->software;
    if (!facts || facts->vdso->len == 0 || binary->given)
        return false;
    g_autoptr(ElfFile) saved = elf_file_from_memory(IN_RECORDING, facts->vdso->data, facts->vdso->len);
    return saved && try_file(binary, saved);
}

void search_vdso(Binary *binary)
{
    if (try_saved_vdso(binary))
        return;

    const BuildId *id = recorded_id(binary);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    search_add_cached(paths, binary->places, id, "vdso");
    if (search_try(binary, paths))
        return;

    // The running vdso is tested here and not by try_file(), which would report another kernel as a mismatch.
    g_autoptr(ElfFile) running = this_machine_vdso();
    if (running && (id->size ? build_id_matches(id, &running->build_id)
                             : this_machine_runs_kernel(binary->places->recording, id)))
        try_file(binary, running);
    else if (!search_try_servers(binary))
        search_note_tried(binary, "the running kernel's vdso: not known to be the one that was recorded");
}

void search_perf_map(Binary *binary)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", binary->mapping->pid);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    search_add_beside(paths, binary->places, strrchr(path, '/') + 1);
    if (binary->places->symfs || !this_machine_is_foreign(binary->places->recording))
        search_add_recorded(paths, binary, path);

    for (guint i = 0; i < paths->len && !binary->perf_map; i++) {
        g_autoptr(GError) error = NULL;
        const char *candidate = paths->pdata[i];
        binary->perf_map = symbol_list_read_perf_map(candidate, &error);
        if (error)
            search_note_tried(binary, error->message);
        else
            search_note_tried(binary, binary_keep(binary, "%s: has names, but no code", candidate));
    }
}

// A map that lies in /tmp now may be of another process. The recorder saved the right one, if there was one.
void search_saved_code(Binary *binary)
{
    g_autoptr(GArray) segments = saved_code_segments(binary->saved_code);
    binary_set_code(binary, segments, IN_RECORDING);

    const SoftwareFacts *facts = binary->places->recording->software;
    const GString *names = g_hash_table_lookup(facts->names, GINT_TO_POINTER(binary->mapping->pid));
    if (names)
        binary->perf_map = symbol_list_parse_perf_map(names->str);
}
