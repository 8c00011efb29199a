#include "decode/image/catalog.h"

#include "decode/binary/debug_info.h"
#include "decode/binary/download.h"
#include "decode/binary/kernel.h"
#include "decode/binary/search.h"
#include "decode/binary/this_machine.h"
#include "decode/elf/build_id.h"
#include "decode/regular_file.h"

#include <inttypes.h>

#define MOST_BINARIES UINT16_MAX
#define IDS_KEPT_FOR_FILES 4096 // which generated code may not use up

struct Catalog {
    SearchPlaces places;
    GPtrArray *binaries;    // Binary *, by id
    GHashTable *by_key;     // Binary *, by key_of() a mapping and also by build id alone
    GHashTable *by_given;   // Binary *, by the ElfFile that supplies it
    GHashTable *identified; // ElfFile *: the given files whose build id some mapping has
    uint64_t dropped_mappings;
    Notes *notes;
};

static Binary *binary_new(BinaryId id, BinaryKind kind, const char *path, const SearchPlaces *places)
{
    Binary *binary = g_new0(Binary, 1);
    binary->places = places;
    binary->paths = g_ptr_array_new();
    binary->mapping_edges = g_array_new(false, false, sizeof(uint64_t));
    binary->info_text = g_string_chunk_new(256);
    binary->info = (BinaryInfo){.id = id, .kind = kind, .status = BINARY_MISSING, .tried = g_ptr_array_new()};
    binary->info.path = binary_keep(binary, "%s", path);

    g_autofree char *plain_path = search_undeleted_path(path);
    const char *slash = strrchr(plain_path, '/');
    binary->info.name = binary_keep(binary, "%s", slash && slash[1] ? slash + 1 : plain_path);
    return binary;
}

static void binary_free(Binary *binary)
{
    debug_info_release(binary);
    g_clear_pointer(&binary->unwind_entries, g_array_unref);
    g_clear_pointer(&binary->overloaded_names, g_hash_table_unref);
    g_free(binary->display_names);
    g_free(binary->function_index);
    g_clear_pointer(&binary->stub_names, g_string_chunk_free);
    g_clear_pointer(&binary->functions, g_array_unref);
    g_clear_pointer(&binary->symbols, g_array_unref);
    elf_file_unref(binary->embedded_symbols);
    elf_file_unref(binary->debug_file);
    g_clear_pointer(&binary->seams, g_array_unref);

    symbol_list_free(binary->perf_map);
    g_clear_pointer(&binary->memory, g_mapped_file_unref);
    g_clear_pointer(&binary->sections, g_array_unref);
    g_clear_pointer(&binary->code, g_array_unref);
    elf_file_unref(binary->file);

    g_clear_pointer(&binary->dynamic_ranges, g_array_unref);
    g_ptr_array_unref(binary->info.tried);
    g_ptr_array_unref(binary->paths);
    g_array_unref(binary->mapping_edges);
    saved_code_free(binary->saved_code);
    g_string_chunk_free(binary->info_text);
    g_free(binary);
}

// NULL when the ids have run out.
static Binary *add(Catalog *catalog, BinaryKind kind, const char *path)
{
    if (catalog->binaries->len == MOST_BINARIES)
        return NULL;
    Binary *binary = binary_new((BinaryId)catalog->binaries->len, kind, path, &catalog->places);
    g_ptr_array_add(catalog->binaries, binary);
    return binary;
}

// Whether an earlier --binary has the same content.
static bool is_given(const Catalog *catalog, const ElfFile *file)
{
    for (guint i = 0; i < catalog->places.given->len; i++) {
        const ElfFile *other = catalog->places.given->pdata[i];
        if (other->size == file->size && memcmp(other->bytes, file->bytes, file->size) == 0)
            return true;
    }
    return false;
}

static bool open_given(Catalog *catalog, const char *path, GError **error)
{
    g_autoptr(ElfFile) file = elf_file_open(path, error);
    if (!file)
        return false;
    if ((file->type == ET_REL && !elf_file_is_module(file)) ||
        (!file->code->len && !elf_file_section(file, ".text")))
        return error_fail(error, "%s: not a linked program or library", path);
    if (is_given(catalog, file))
        return true;

    const GArray *changes = catalog->places.recording->changes;
    for (guint i = 0; i < changes->len; i++)
        if (build_id_matches(&g_array_index(changes, TaskChange, i).build_id, &file->build_id))
            g_hash_table_add(catalog->identified, file);
    g_ptr_array_add(catalog->places.given, g_steal_pointer(&file));
    return true;
}

static bool check_directory(const char *option, const char *path, GError **error)
{
    if (path && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return error_fail(error, "%s %s: not a directory", option, path);
    return true;
}

Catalog *catalog_new(const Recording *recording, const ImageOptions *options, GError **error)
{
    Catalog *catalog = g_new0(Catalog, 1);
    catalog->places = (SearchPlaces){
        .recording = recording,
        .symfs = g_strdup(options->symfs),
        .buildid_dir = options->buildid_dir ? g_strdup(options->buildid_dir)
                                            : g_build_filename(g_get_home_dir(), ".debug", NULL),
        .given = g_ptr_array_new_with_free_func((GDestroyNotify)elf_file_unref),
        .kernel = kernel_files_new(),
        .patches = kernel_patches_new(recording),
    };
    catalog->notes = notes_new();
    catalog->binaries = g_ptr_array_new_with_free_func((GDestroyNotify)binary_free);
    catalog->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    catalog->by_given = g_hash_table_new(NULL, NULL);
    catalog->identified = g_hash_table_new(NULL, NULL);
    add(catalog, BINARY_UNMAPPED, "[unknown]");

    bool is_valid = check_directory("--symfs", options->symfs, error) &&
                    check_directory("--buildid-dir", options->buildid_dir, error);
    for (char **path = options->binaries; is_valid && path && *path; path++)
        is_valid = open_given(catalog, *path, error);
    if (!is_valid)
        g_clear_pointer(&catalog, catalog_free);
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    if (!catalog)
        return;
    g_hash_table_unref(catalog->identified);
    g_hash_table_unref(catalog->by_given);
    g_hash_table_unref(catalog->by_key);
    g_ptr_array_unref(catalog->binaries);
    notes_free(catalog->notes);
    kernel_patches_free(catalog->places.patches);
    kernel_files_free(catalog->places.kernel);
    g_ptr_array_unref(catalog->places.given);
    g_free(catalog->places.buildid_dir);
    g_free(catalog->places.symfs);
    g_free(catalog);
}

const GPtrArray *catalog_binaries(const Catalog *catalog)
{
    return catalog->binaries;
}

const SearchPlaces *catalog_places(const Catalog *catalog)
{
    return &catalog->places;
}

Notes *catalog_notes(Catalog *catalog)
{
    return catalog->notes;
}

// Whether the mapping is of memory that the process fills itself, unlike [vsyscall], which the kernel
// provides.
static bool is_generated(const TaskChange *change)
{
    static const char *const prefixes[] = {"//anon",    "[anon",          "[heap]", "[stack",
                                           "/dev/zero", "/anon_hugepage", "/SYSV",  "/memfd:"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(change->name, prefixes[i]))
            return !change->build_id.size;
    return !*change->name || strstr(change->name, "/libhugetlbfs.tmp");
}

bool catalog_is_jit_file(const TaskChange *change)
{
    const char *slash = change->kind == TASK_MAP ? strrchr(change->name, '/') : NULL;
    return slash && change->pid != NO_ID && g_str_has_prefix(slash, "/jitted-") &&
           g_str_has_suffix(slash, ".so");
}

static BinaryKind kind_of(const TaskChange *change)
{
    if (change->is_kernel)
        return BINARY_KERNEL;
    if (g_str_has_prefix(change->name, "[vdso"))
        return BINARY_VDSO;
    return is_generated(change) || *change->name == '[' ? BINARY_ANONYMOUS : BINARY_FILE;
}

// "snd_hda" for "/lib/modules/6.1/snd-hda.ko.xz" and for "[snd_hda]". The caller frees the name.
static char *module_name(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    const char *start = name + (*name == '[');
    return g_strdelimit(g_strndup(start, strcspn(start, ".]")), "-", '_');
}

static bool has_name_of(const ElfFile *file, const TaskChange *change)
{
    if (kind_of(change) == BINARY_VDSO && elf_file_is_vdso(file))
        return file->is_32_bit == (change->start <= UINT32_MAX);
    if (elf_file_is_module(file)) {
        g_autofree char *given = module_name(file->path), *mapped = module_name(change->name);
        return change->is_kernel && g_str_equal(given, mapped);
    }

    g_autofree char *name = g_path_get_basename(file->path);
    if (g_str_has_prefix(change->name, KERNEL_NAME))
        return g_str_has_prefix(name, "vmlinux");

    g_autofree char *path = search_undeleted_path(change->name);
    g_autofree char *mapped_name = g_path_get_basename(path);
    if (strcmp(name, mapped_name) == 0)
        return true;

    // The kernel records the target of a link such as libfoo.so.1.
    g_autofree char *real_path = realpath(file->path, NULL);
    g_autofree char *real_name = g_path_get_basename(real_path ? real_path : file->path);
    return strcmp(real_name, mapped_name) == 0;
}

// False for a separate debug file.
static bool has_code(const ElfFile *file)
{
    const Section *text = elf_file_section(file, ".text");
    return file->code->len || (elf_file_is_module(file) && text && text->bytes);
}

// The --binary that stands for a mapping: by build id, else by name. NULL if there is none.
static ElfFile *given_for(const Catalog *catalog, const TaskChange *change)
{
    ElfFile *same_name = NULL;
    for (guint i = 0; i < catalog->places.given->len; i++) {
        ElfFile *file = catalog->places.given->pdata[i];
        if (!has_code(file))
            continue;
        if (build_id_matches(&change->build_id, &file->build_id))
            return file;

        bool is_another = change->build_id.size && g_hash_table_contains(catalog->identified, file);
        if (is_another || !has_name_of(file, change))
            continue;
        if (!same_name || strcmp(file->path, change->name) == 0)
            same_name = file;
    }
    return same_name;
}

// For a mapping with a new key. It may still be of a known binary, under another path.
static Binary *add_mapped(Catalog *catalog, const TaskChange *change)
{
    ElfFile *given = given_for(catalog, change);
    bool is_supplied =
        given && (!change->build_id.size || build_id_matches(&change->build_id, &given->build_id));
    g_autofree char *id = kind_of(change) == BINARY_FILE ? build_id_text(&change->build_id) : NULL;
    Binary *binary = is_supplied ? g_hash_table_lookup(catalog->by_given, given) : NULL;
    if (!binary && id && !given)
        binary = g_hash_table_lookup(catalog->by_key, id);
    if (binary)
        return binary;

    binary = add(catalog, kind_of(change),
                 g_str_has_prefix(change->name, KERNEL_NAME) ? KERNEL_NAME : change->name);
    if (!binary)
        return NULL;

    binary->mapping = change;
    binary->given = given;
    binary->info.was_given = given;
    binary->info.is_mapped = true;
    binary->is_jit_file = catalog_is_jit_file(change);
    binary->is_generated = is_generated(change);
    if (binary->is_generated)
        binary->info.name = binary_keep(binary, "[JIT of %d]", change->pid);

    if (is_supplied)
        g_hash_table_insert(catalog->by_given, given, binary);
    else if (id && !given)
        g_hash_table_insert(catalog->by_key, g_steal_pointer(&id), binary);
    return binary;
}

// Mappings with equal keys are of the same binary.
static char *key_of(const TaskChange *change)
{
    if (change->saved_code)
        return g_strdup_printf("saved %d", change->pid);
    if (is_generated(change))
        return g_strdup_printf("pid %d", change->pid);

    // A module may be loaded again elsewhere, and 32-bit processes have a vdso of their own under the same
    // name.
    uint64_t variant = 0;
    if (kind_of(change) == BINARY_KERNEL)
        variant = change->start;
    else if (kind_of(change) == BINARY_VDSO)
        variant = change->start <= UINT32_MAX;

    g_autofree char *id = build_id_text(&change->build_id);
    return g_strdup_printf("%" PRIx64 " %s %s\n%s", variant, id ? id : "", change->name,
                           change->copy ? change->copy : "");
}

// All that one process generated is one binary.
static Binary *add_saved_code(Catalog *catalog, const TaskChange *change)
{
    g_autofree char *name = g_strdup_printf("[JIT of %d]", change->pid);
    Binary *binary = add(catalog, BINARY_MEMORY, name);
    if (!binary)
        return NULL;

    binary->mapping = change;
    binary->info.is_mapped = true;
    binary->is_generated = true;
    binary->saved_code = saved_code_new();
    return binary;
}

Binary *catalog_add_mapped(Catalog *catalog, const TaskChange *change)
{
    g_autofree char *key = key_of(change);
    Binary *binary = g_hash_table_lookup(catalog->by_key, key);
    if (binary)
        return binary;

    binary = change->saved_code ? add_saved_code(catalog, change) : add_mapped(catalog, change);
    if (!binary) {
        catalog->dropped_mappings++;
        return NULL;
    }
    g_hash_table_insert(catalog->by_key, g_steal_pointer(&key), binary);
    g_ptr_array_add(binary->paths, (void *)change->name);
    return binary;
}

Binary *catalog_add_generated(Catalog *catalog, const TaskChange *jitdump)
{
    if (catalog->binaries->len >= MOST_BINARIES - IDS_KEPT_FOR_FILES) {
        catalog->dropped_mappings++;
        return NULL;
    }

    Binary *binary = add(catalog, BINARY_ANONYMOUS, jitdump->name);
    binary->is_generated = binary->info.is_mapped = true;
    binary->info.name = binary_keep(binary, "[JIT of %d]", jitdump->pid);
    return binary;
}

Binary *catalog_add_dynamic_kernel(Catalog *catalog)
{
    static const TaskChange everywhere = {
        .kind = TASK_MAP, .pid = NO_ID, .name = DYNAMIC_KERNEL_NAME, .is_kernel = true};
    g_autoptr(GArray) ranges = kernel_dynamic_ranges(&catalog->places);
    Binary *binary = ranges->len ? catalog_add_mapped(catalog, &everywhere) : NULL;
    if (binary)
        binary->dynamic_ranges = g_steal_pointer(&ranges);
    return binary;
}

// Whether a --binary stands for some mapping. So does a second form of a used file, such as the unstripped
// one.
static bool is_used(const Catalog *catalog, const ElfFile *file)
{
    for (guint i = 0; i < catalog->binaries->len; i++)
        if (((const Binary *)catalog->binaries->pdata[i])->given == file)
            return true;
    return g_hash_table_contains(catalog->identified, file);
}

void catalog_add_unmapped(Catalog *catalog)
{
    for (guint i = 0; i < catalog->places.given->len; i++) {
        ElfFile *file = catalog->places.given->pdata[i];
        if (!has_code(file) || is_used(catalog, file))
            continue;

        Binary *binary = add(catalog, BINARY_FILE, file->path);
        if (binary) {
            binary->given = file;
            binary->info.was_given = true;
        }
    }
}

static bool parse_address(const char *text, uint64_t *address)
{
    bool is_hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
    return g_ascii_string_to_unsigned(text + (is_hex ? 2 : 0), is_hex ? 16 : 10, 0, UINT64_MAX, address,
                                      NULL);
}

Binary *catalog_add_memory(Catalog *catalog, const char *option, GError **error)
{
    const char *separator = strrchr(option, '@');
    Segment segment = {0};
    if (!separator || separator == option || !parse_address(separator + 1, &segment.address)) {
        error_usage(error, "--memory %s: expected FILE@ADDRESS, as in code.bin@0x400000", option);
        return NULL;
    }

    g_autofree char *path = g_strndup(option, (size_t)(separator - option));
    g_autoptr(GMappedFile) file = regular_file_map(path, error);
    if (!file)
        return NULL;

    segment.bytes = (const uint8_t *)g_mapped_file_get_contents(file);
    segment.size = MIN(g_mapped_file_get_length(file), UINT64_MAX - segment.address);
    Binary *binary = segment.size ? add(catalog, BINARY_MEMORY, path) : NULL;
    if (!binary) {
        error_fail(error, "%s: %s", path, segment.size ? "too many binaries" : "the file is empty");
        return NULL;
    }

    binary->memory = g_steal_pointer(&file);
    g_autoptr(GArray) code = g_array_new(false, false, sizeof(Segment));
    g_array_append_val(code, segment);
    binary_set_code(binary, code, binary->info.path);
    binary->info.is_mapped = true;
    return binary;
}

// Whether another file stands in for the copy that the recorder kept of a binary without a build id.
static bool has_lost_copy(const Binary *binary)
{
    const char *copy = binary->mapping ? binary->mapping->copy : NULL;
    return copy && binary->file && !binary->given && !g_str_equal(binary->info.found_at, copy);
}

static void add_binary_notes(Binary *binary, Notes *notes)
{
    const BinaryInfo *info = binary_info(binary);
    const Recording *recording = binary->places->recording;
    bool is_unchecked = !info->was_given && !info->is_verified && g_strcmp0(info->found_at, info->path) == 0;
    if (info->status == BINARY_MISMATCHED)
        notes_remark(notes, "%s: only a file with another build id was found, and is not used; %s",
                     info->path, info->remedy);
    else if (info->was_given && !binary->file)
        notes_remark(notes, "--binary %s does not match %s, and is not used", binary->given->path,
                     info->path);
    else if (info->was_given && !info->is_mapped)
        notes_remark(notes, "--binary %s matches no mapping in the trace, by build id or by name",
                     info->path);
    else if (has_lost_copy(binary))
        notes_remark(notes,
                     "%s has no build id, and its copy is gone; %s is used, but may be another version",
                     info->name, info->found_at);
    else if (info->kind == BINARY_FILE && is_unchecked && this_machine_is_foreign(recording))
        notes_count(
            notes, 1,
            "binaries taken from this machine for a recording from %s, with no build id to check them by",
            recording->host);
    else if (info->kind == BINARY_KERNEL && recording->pt.traces_kernel && binary->file &&
             binary->code == binary->file->code)
        notes_remark(notes,
                     "%s lacks the changes that the kernel makes to its code as it runs, so expect gaps; "
                     "`perf record --kcore` avoids them",
                     info->found_at);

    const char *problem = g_atomic_pointer_get(&binary->debug_problem);
    if (problem)
        notes_remark(notes, "debug info of %s cannot be read: %s", info->name, problem);
    notes_count(notes, (uint64_t)g_atomic_int_get(&binary->missing_split_units),
                "compilation units of %s without lines because their .dwo file was not found", info->name);
}

void catalog_add_notes(const Catalog *catalog, Notes *notes)
{
    for (guint i = 0; i < catalog->binaries->len; i++) {
        Binary *binary = catalog->binaries->pdata[i];
        if (binary->given || g_atomic_pointer_get(&binary->is_located))
            add_binary_notes(binary, notes);
        if (g_atomic_int_get(&binary->is_on_huge_pages))
            notes_remark(
                notes,
                "anonymous memory took the place of code of %s, and is taken for a copy of it on huge pages",
                binary->info.name);
    }
    notes_merge(notes, catalog->notes);
    download_add_notes(notes);
    notes_count(notes, catalog->dropped_mappings, "mappings ignored because the trace has over %d binaries",
                MOST_BINARIES - 1);
}
