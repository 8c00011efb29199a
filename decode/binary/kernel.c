#include "decode/binary/kernel.h"

#include "decode/binary/search.h"
#include "decode/binary/this_machine.h"
#include "decode/elf/build_id.h"
#include "decode/elf/module.h"
#include "decode/elf/symbol_list.h"
#include "decode/range_map.h"

#include <gelf.h>

struct KernelFiles {
    gsize is_searched;
    // The symbol whose run-time address was recorded, usually _text. The address is 0 when unknown.
    const char *reference;
    uint64_t reference_address;
    ElfFile *kcore;
    SymbolList *kallsyms;
    char *kallsyms_path;
    uint64_t kallsyms_shift; // to add to its addresses; not 0 when it comes from another boot
    GPtrArray *tried;        // char *: why no kcore was found
};

KernelFiles *kernel_files_new(void)
{
    KernelFiles *files = g_new0(KernelFiles, 1);
    files->reference = "_text";
    files->tried = g_ptr_array_new_with_free_func(g_free);
    return files;
}

void kernel_files_free(KernelFiles *files)
{
    if (!files)
        return;
    g_ptr_array_unref(files->tried);
    symbol_list_free(files->kallsyms);
    g_free(files->kallsyms_path);
    elf_file_unref(files->kcore);
    g_free(files);
}

static bool is_kernel_itself(const TaskChange *change)
{
    return change->kind == TASK_MAP && g_str_has_prefix(change->name, KERNEL_NAME);
}

// How far the recorded kernel lay from a copy that has its reference symbol at `reference_address`.
static uint64_t shift_of(const KernelFiles *files, uint64_t reference_address)
{
    return files->reference_address && reference_address ? files->reference_address - reference_address : 0;
}

static bool use_kallsyms(KernelFiles *files, const char *directory)
{
    g_autofree char *path = directory ? g_build_filename(directory, "kallsyms", NULL) : NULL;
    symbol_list_free(files->kallsyms);
    files->kallsyms = path ? symbol_list_read_kallsyms(path, NULL) : NULL;
    if (files->kallsyms)
        files->kallsyms_shift =
            shift_of(files, symbol_list_address(files->kallsyms->symbols, files->reference));

    g_free(files->kallsyms_path);
    files->kallsyms_path = g_steal_pointer(&path);
    return files->kallsyms;
}

static bool use_kcore(KernelFiles *files, const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "kcore", NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(ElfFile) kcore = elf_file_open(path, &error);

    // Each boot moves the kernel and patches it for the new address, so a shifted copy has the wrong bytes.
    if (kcore && use_kallsyms(files, directory) && files->kallsyms_shift)
        error_fail(&error, "%s: copied in another boot", path);

    if (error)
        g_ptr_array_add(files->tried, g_strdup(error->message));
    else
        files->kcore = g_steal_pointer(&kcore);
    return files->kcore;
}

static char *cached_kcore_directory(const SearchPlaces *places, const BuildId *id)
{
    g_autofree char *hex = build_id_text(id);
    return g_build_filename(places->buildid_dir, "[kernel.kcore]", hex, NULL);
}

// `perf buildid-cache --kcore` makes a directory for each copy.
static void use_cached_kcore(KernelFiles *files, const SearchPlaces *places, const BuildId *id)
{
    g_autofree char *copies = cached_kcore_directory(places, id);
    g_autoptr(GDir) listing = g_dir_open(copies, 0, NULL);
    if (!listing)
        return;

    for (const char *name; !files->kcore && (name = g_dir_read_name(listing));) {
        g_autofree char *directory = g_build_filename(copies, name, NULL);
        use_kcore(files, directory);
    }
}

// The kernel's own mapping, or NULL.
static const TaskChange *find_kernel_mapping(const Recording *recording)
{
    for (guint i = 0; i < recording->changes->len; i++)
        if (is_kernel_itself(&g_array_index(recording->changes, TaskChange, i)))
            return &g_array_index(recording->changes, TaskChange, i);
    return NULL;
}

// Takes the reference symbol from the kernel's mapping, and gives the kernel's build id.
static const BuildId *read_kernel_mapping(KernelFiles *files, const TaskChange *mapping)
{
    static const BuildId none;
    if (!mapping)
        return &none;

    if (mapping->name[strlen(KERNEL_NAME)])
        files->reference = mapping->name + strlen(KERNEL_NAME);
    files->reference_address = mapping->file_offset;
    return &mapping->build_id;
}

static void search_files(KernelFiles *files, const SearchPlaces *places)
{
    const Recording *recording = places->recording;
    const BuildId *id = read_kernel_mapping(files, find_kernel_mapping(recording));
    if (recording->kcore_dir)
        use_kcore(files, recording->kcore_dir);
    if (!files->kcore && id->size)
        use_cached_kcore(files, places, id);

    g_autofree char *cached = id->size ? search_cache_entry(places, id) : NULL;
    const char *directories[] = {recording->kcore_dir, cached, recording->folder,
                                 this_machine_runs_kernel(recording, id) ? "/proc" : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(directories) && !files->kallsyms; i++)
        use_kallsyms(files, directories[i]);
}

static const KernelFiles *files_of(const SearchPlaces *places)
{
    KernelFiles *files = places->kernel;
    if (g_once_init_enter(&files->is_searched)) {
        search_files(files, places);
        g_once_init_leave(&files->is_searched, 1);
    }
    return files;
}

// Whether files_of() may find a kcore. It reads kallsyms too, which is slow.
static bool may_have_kcore(const SearchPlaces *places)
{
    if (places->recording->kcore_dir)
        return true;
    const TaskChange *mapping = find_kernel_mapping(places->recording);
    if (!mapping || !mapping->build_id.size)
        return false;

    g_autofree char *copies = cached_kcore_directory(places, &mapping->build_id);
    return g_file_test(copies, G_FILE_TEST_IS_DIR);
}

// A map in which each range of kernel code that kcore, a KSYMBOL or a TEXT_POKE shows has a value.
static RangeMap *map_known_code(const SearchPlaces *places, RangePool *pool)
{
    const Recording *recording = places->recording;
    const ElfFile *kcore = may_have_kcore(places) ? files_of(places)->kcore : NULL;
    RangeMap *map = NULL;
    for (guint i = 0; kcore && i < kcore->code->len; i++) {
        const Segment *it = &g_array_index(kcore->code, Segment, i);
        map = range_map_put(pool, map, it->address, it->address + it->size, it);
    }
    for (guint i = 0; recording->kernel_symbols && i < recording->kernel_symbols->len; i++) {
        const KernelSymbol *it = &g_array_index(recording->kernel_symbols, KernelSymbol, i);
        map = range_map_put(pool, map, it->address, it->address + it->size, it);
    }
    for (guint i = 0; recording->patches && i < recording->patches->len; i++) {
        const CodePatch *it = &g_array_index(recording->patches, CodePatch, i);
        map = range_map_put(pool, map, it->address, it->address + it->new_size, it);
    }
    return map;
}

GArray *kernel_dynamic_ranges(const SearchPlaces *places)
{
    RangePool *pool = range_pool_new();
    RangeMap *map = map_known_code(places, pool);
    const GArray *changes = places->recording->changes;
    for (guint i = 0; map && i < changes->len; i++) {
        const TaskChange *change = &g_array_index(changes, TaskChange, i);
        if (change->kind == TASK_MAP && change->is_kernel)
            map = range_map_put(pool, map, mapped_bounds(change).start, mapped_bounds(change).end, NULL);
    }

    GArray *ranges = g_array_new(false, false, sizeof(MappedBounds));
    for (MappedRange range = {0}; range.end != UINT64_MAX;) {
        range = range_map_find(map, range.end);
        MappedBounds *last = ranges->len ? &g_array_index(ranges, MappedBounds, ranges->len - 1) : NULL;
        if (range.value && last && last->end == range.start)
            last->end = range.end;
        else if (range.value)
            g_array_append_vals(ranges, &(MappedBounds){.start = range.start, .end = range.end}, 1);
    }
    range_pool_free(pool);
    return ranges;
}

// The run-time addresses of the binary: MappedBounds, by address.
static GArray *ranges_of(const Binary *binary)
{
    if (binary->dynamic_ranges)
        return g_array_ref(binary->dynamic_ranges);

    MappedBounds bounds = mapped_bounds(binary->mapping);
    GArray *ranges = g_array_new(false, false, sizeof(MappedBounds));
    return g_array_append_val(ranges, bounds);
}

static void add_vmlinux_paths(GPtrArray *paths, const Binary *binary)
{
    static const char *const around_release[][2] = {{"/usr/lib/debug/boot/vmlinux-", ""},
                                                    {"/usr/lib/debug/lib/modules/", "/vmlinux"},
                                                    {"/lib/modules/", "/build/vmlinux"},
                                                    {"/boot/vmlinux-", ""}};
    const SearchPlaces *places = binary->places;
    const char *release = places->recording->kernel_release;
    search_add_cached(paths, places, &binary->mapping->build_id, "elf");
    for (size_t i = 0; release && i < G_N_ELEMENTS(around_release); i++) {
        g_autofree char *path = g_strconcat(around_release[i][0], release, around_release[i][1], NULL);
        search_add_recorded(paths, binary, path);
    }
    search_add_beside(paths, places, "vmlinux");
}

static uint64_t vmlinux_bias(const KernelFiles *files, ElfFile *vmlinux)
{
    g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(Symbol));
    elf_file_read_symbols(vmlinux, SHT_SYMTAB, symbols);
    uint64_t address = symbol_list_address(symbols, files->reference);
    const Section *text = elf_file_section(vmlinux, ".text");

    if (!address && text)
        address = text->address;
    return shift_of(files, address);
}

static void search_vmlinux(Binary *binary, const KernelFiles *files)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_vmlinux_paths(paths, binary);
    if (search_try(binary, paths) || search_try_servers(binary))
        binary->bias = vmlinux_bias(files, binary->file);
}

// perf names a module by its file's path, or as "[name]" if it found no file.
static void search_module(Binary *binary, const KernelFiles *files)
{
    const char *name = binary->info.name;
    g_autofree char *file_name =
        *name == '[' ? g_strdup_printf("%.*s.ko", (int)strlen(name) - 2, name + 1) : g_strdup(name);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (*name != '[')
        search_add_recorded(paths, binary, binary->info.path);
    search_add_cached(paths, binary->places, &binary->mapping->build_id, "elf");
    search_add_beside(paths, binary->places, file_name);
    if (!(search_try(binary, paths) || search_try_servers(binary)) || !elf_file_is_module(binary->file))
        return;

    const GArray *kernel_symbols =
        files->kallsyms && !files->kallsyms_shift ? files->kallsyms->symbols : NULL;
    g_autoptr(ElfFile) object = binary->file;
    binary->file = module_load(object, binary->mapping->start, kernel_symbols);
    g_array_unref(binary->sections);
    binary->sections = g_array_ref(binary->file->sections);
    binary_set_code(binary, binary->file->code, binary->file->path);
}

// Appends the part of kcore's segments that lies in `range`.
static void add_kcore_segments(GArray *code, const ElfFile *kcore, MappedBounds range, uint64_t bias)
{
    for (guint i = 0; i < kcore->code->len; i++) {
        const Segment *it = &g_array_index(kcore->code, Segment, i);
        uint64_t start = MAX(it->address, range.start), end = MIN(it->address + it->size, range.end);
        if (start >= end)
            continue;

        uint64_t skipped = start - it->address;
        Segment part = {
            .offset = it->offset + skipped,
            .address = start - bias,
            .size = end - start,
            .bytes = it->bytes + skipped,
        };
        g_array_append_val(code, part);
    }
}

// The kernel patches its code as it runs, so kcore's bytes take the place of those of vmlinux or a .ko file.
static void take_code_from_kcore(Binary *binary, ElfFile *kcore)
{
    g_autoptr(GArray) ranges = ranges_of(binary);
    g_autoptr(GArray) code = g_array_new(false, false, sizeof(Segment));
    for (guint i = 0; i < ranges->len; i++)
        add_kcore_segments(code, kcore, g_array_index(ranges, MappedBounds, i), binary->bias);

    if (!code->len) {
        search_note_tried(binary, binary_keep(binary, "%s: does not contain it", kcore->path));
        return;
    }

    if (!binary->file)
        binary->file = elf_file_ref(kcore);
    binary->info.is_32_bit = kcore->is_32_bit;
    binary_set_code(binary, code, kcore->path);
}

void kernel_search(Binary *binary)
{
    const KernelFiles *files = files_of(binary->places);
    for (guint i = 0; i < files->tried->len; i++)
        search_note_tried(binary, files->tried->pdata[i]);

    const char *name = binary->info.name;
    if (is_kernel_itself(binary->mapping))
        search_vmlinux(binary, files);
    else if (!binary->dynamic_ranges &&
             (strstr(name, ".ko") || (*name == '[' && g_str_has_suffix(name, "]"))))
        search_module(binary, files);

    if (files->kcore)
        take_code_from_kcore(binary, files->kcore);
    else if (files->kallsyms && !binary->file)
        search_note_tried(binary, binary_keep(binary, "%s: has names, but no code", files->kallsyms_path));
}

// Appends the symbol at the binary's own address, if it begins in one of the binary's ranges.
static void add_symbol(const Binary *binary, const GArray *ranges, Symbol symbol, GArray *symbols)
{
    const MappedBounds *range = sorted_containing(ranges, symbol.address);
    if (!range)
        return;
    symbol.size = MIN(symbol.size, range->end - symbol.address);
    symbol.address -= binary->bias;
    g_array_append_val(symbols, symbol);
}

// The functions that the kernel generated, by their KSYMBOL records.
static void add_recorded_symbols(const Binary *binary, const GArray *ranges, GArray *symbols)
{
    const GArray *recorded = binary->places->recording->kernel_symbols;
    for (guint i = 0; recorded && i < recorded->len; i++) {
        const KernelSymbol *it = &g_array_index(recorded, KernelSymbol, i);
        Symbol symbol = {.address = it->address, .size = it->size, .name = it->name, .is_function = true};
        add_symbol(binary, ranges, symbol, symbols);
    }
}

void kernel_add_symbols(Binary *binary, GArray *symbols)
{
    const KernelFiles *files = binary->places->kernel;
    g_autoptr(GArray) ranges = ranges_of(binary);
    bool is_kernel = is_kernel_itself(binary->mapping);

    // kallsyms of another boot serves only the kernel itself, since nothing else moves with it.
    bool has_kallsyms = files->kallsyms && (is_kernel || !files->kallsyms_shift);
    for (guint i = 0; has_kallsyms && i < files->kallsyms->symbols->len; i++) {
        Symbol symbol = g_array_index(files->kallsyms->symbols, Symbol, i);
        symbol.address += files->kallsyms_shift;
        if (symbol.unit == UNIT_KERNEL || !files->kallsyms_shift)
            add_symbol(binary, ranges, symbol, symbols);
    }

    // KSYMBOL records are later than the copy of kallsyms, so they come last and hide what it had there.
    add_recorded_symbols(binary, ranges, symbols);
    if (binary->dynamic_ranges)
        symbol_list_keep_latest(symbols);
    else
        sorted_order(symbols);
}
