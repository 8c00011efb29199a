#include "decode/binary/kernel.h"

#include "decode/binary/search.h"
#include "decode/binary/this_machine.h"
#include "decode/elf/build_id.h"
#include "decode/elf/symbol_list.h"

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

// `perf buildid-cache --kcore` makes a directory for each copy.
static void use_cached_kcore(KernelFiles *files, const SearchPlaces *places, const BuildId *id)
{
    g_autofree char *hex = build_id_text(id);
    g_autofree char *copies = g_build_filename(places->buildid_dir, "[kernel.kcore]", hex, NULL);
    g_autoptr(GDir) listing = g_dir_open(copies, 0, NULL);
    if (!listing)
        return;

    for (const char *name; !files->kcore && (name = g_dir_read_name(listing));) {
        g_autofree char *directory = g_build_filename(copies, name, NULL);
        use_kcore(files, directory);
    }
}

// Takes the reference symbol from the kernel's mapping, and gives the kernel's build id.
static const BuildId *read_kernel_mapping(KernelFiles *files, const GArray *changes)
{
    static const BuildId none;
    for (guint i = 0; i < changes->len; i++) {
        const TaskChange *change = &g_array_index(changes, TaskChange, i);
        if (!is_kernel_itself(change))
            continue;
        if (change->name[strlen(KERNEL_NAME)])
            files->reference = change->name + strlen(KERNEL_NAME);
        files->reference_address = change->file_offset;
        return &change->build_id;
    }
    return &none;
}

static void search_files(KernelFiles *files, const SearchPlaces *places)
{
    const Recording *recording = places->recording;
    const BuildId *id = read_kernel_mapping(files, recording->changes);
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

// The kernel patches its code as it runs, so kcore's bytes take the place of vmlinux's.
static void take_code_from_kcore(Binary *binary, ElfFile *kcore)
{
    MappedBounds mapping = mapped_bounds(binary->mapping);
    g_autoptr(GArray) code = g_array_new(false, false, sizeof(Segment));
    for (guint i = 0; i < kcore->code->len; i++) {
        const Segment *it = &g_array_index(kcore->code, Segment, i);
        uint64_t start = MAX(it->address, mapping.start), end = MIN(it->address + it->size, mapping.end);
        if (start >= end)
            continue;
        uint64_t skipped = start - it->address;
        Segment part = {
            .offset = it->offset + skipped,
            .address = start - binary->bias,
            .size = end - start,
            .bytes = it->bytes + skipped,
        };
        g_array_append_val(code, part);
    }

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
    KernelFiles *files = binary->places->kernel;
    if (g_once_init_enter(&files->is_searched)) {
        search_files(files, binary->places);
        g_once_init_leave(&files->is_searched, 1);
    }

    for (guint i = 0; i < files->tried->len; i++)
        search_note_tried(binary, files->tried->pdata[i]);

    if (is_kernel_itself(binary->mapping)) {
        g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
        add_vmlinux_paths(paths, binary);
        if (search_try(binary, paths))
            binary->bias = vmlinux_bias(files, binary->file);
    }

    if (files->kcore)
        take_code_from_kcore(binary, files->kcore);
    else if (files->kallsyms && !binary->file)
        search_note_tried(binary, binary_keep(binary, "%s: has names, but no code", files->kallsyms_path));
}

void kernel_add_symbols(Binary *binary, GArray *symbols)
{
    const KernelFiles *files = binary->places->kernel;
    uint32_t unit = is_kernel_itself(binary->mapping) ? UNIT_KERNEL : UNIT_MODULE;
    if (!files->kallsyms || (unit == UNIT_MODULE && files->kallsyms_shift))
        return; // modules do not move with the kernel

    MappedBounds mapping = mapped_bounds(binary->mapping);
    const GArray *all = files->kallsyms->symbols;
    for (guint i = 0; i < all->len; i++) {
        Symbol symbol = g_array_index(all, Symbol, i);
        symbol.address += files->kallsyms_shift;
        if (symbol.unit != unit || symbol.address < mapping.start || symbol.address >= mapping.end)
            continue;
        symbol.size = MIN(symbol.size, mapping.end - symbol.address);
        symbol.address -= binary->bias;
        g_array_append_val(symbols, symbol);
    }
}
