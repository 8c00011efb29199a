#include "decode/image/jit_files.h"

#include "decode/binary/search.h"
#include "decode/elf/build_id.h"

#include <elf.h>

// A function, while the storage that contains its code and its name may still move.
typedef struct {
    const TaskChange *change;
    size_t code_at, size, name_at;
} GatheredFunction;

static int compare_mappings(const void *left, const void *right)
{
    const TaskChange *a = *(const TaskChange *const *)left, *b = *(const TaskChange *const *)right;
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    return sorted_compare(a->start, b->start);
}

// NULL if no file is found that fits the mapping.
static ElfFile *open_jit_file(const SearchPlaces *places, const TaskChange *change)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (places->symfs)
        g_ptr_array_add(paths, g_build_filename(places->symfs, change->name, NULL));
    g_ptr_array_add(paths, g_strdup(change->name));
    search_add_beside(paths, places, strrchr(change->name, '/') + 1);

    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(ElfFile) file = elf_file_open(paths->pdata[i], NULL);
        const Section *text = elf_file_section(file, ".text");
        if (text && text->bytes && text->size > 0 && file->machine == EM_X86_64 &&
            (uint64_t)(text->bytes - file->bytes) == change->file_offset &&
            (change->build_id.size == 0 || build_id_matches(&change->build_id, &file->build_id)))
            return g_steal_pointer(&file);
    }
    return NULL;
}

// Appends the function's code and name to `storage`, and the function to `functions`, if its file is as perf
// writes it.
static void gather_function(const SearchPlaces *places, const TaskChange *change, GString *storage,
                            GArray *functions)
{
    g_autoptr(ElfFile) file = open_jit_file(places, change);
    g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(Symbol));
    if (file)
        elf_file_read_symbols(file, SHT_SYMTAB, symbols);
    if (symbols->len != 1)
        return;

    const Section *text = elf_file_section(file, ".text");
    GatheredFunction function = {.change = change,
                                 .code_at = storage->len,
                                 .size = MIN(text->size, mapped_bounds(change).end - change->start)};
    function.name_at = function.code_at + function.size;
    const char *name = g_array_index(symbols, Symbol, 0).name;
    g_string_append_len(storage, (const char *)text->bytes, (gssize)function.size);
    g_string_append_len(storage, name, (gssize)strlen(name) + 1);
    g_array_append_val(functions, function);
}

// Takes over the storage.
static void fill_binary(Binary *binary, const GArray *functions, char *storage, GHashTable *gathered)
{
    binary->perf_map = g_new(SymbolList, 1);
    *binary->perf_map = (SymbolList){.symbols = g_array_new(false, false, sizeof(Symbol)), .text = storage};

    g_autoptr(GArray) code = g_array_new(false, false, sizeof(Segment));
    for (guint i = 0; i < functions->len; i++) {
        const GatheredFunction *function = &g_array_index(functions, GatheredFunction, i);
        uint64_t address = function->change->start;
        Segment segment = {.offset = address,
                           .address = address,
                           .size = function->size,
                           .bytes = (const uint8_t *)storage + function->code_at};
        Symbol symbol = {.address = address,
                         .size = function->size,
                         .name = storage + function->name_at,
                         .is_function = true};
        g_array_append_val(code, segment);
        g_array_append_val(binary->perf_map->symbols, symbol);
        g_hash_table_insert(gathered, (void *)function->change, binary);
    }
    binary_set_code(binary, code, binary->info.path);
}

// `changes` are those of one process, by address.
static void gather_process(Catalog *catalog, const TaskChange *const *changes, size_t count,
                           GHashTable *gathered)
{
    g_autoptr(GString) storage = g_string_new(NULL);
    g_autoptr(GArray) functions = g_array_new(false, false, sizeof(GatheredFunction));
    uint64_t covered_until = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t end = mapped_bounds(changes[i]).end;
        if (changes[i]->start >= covered_until && (i + 1 == count || changes[i + 1]->start >= end))
            gather_function(catalog_places(catalog), changes[i], storage, functions);
        covered_until = MAX(covered_until, end);
    }

    Binary *binary = functions->len > 0 ? catalog_add_generated(catalog, changes[0]) : NULL;
    if (binary)
        fill_binary(binary, functions, g_string_free(g_steal_pointer(&storage), false), gathered);
}

GHashTable *jit_files_gather(Catalog *catalog)
{
    const GArray *all = catalog_places(catalog)->recording->changes;
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (catalog_is_jit_file(&g_array_index(all, TaskChange, i)))
            g_ptr_array_add(files, &g_array_index(all, TaskChange, i));

    GHashTable *gathered = g_hash_table_new(NULL, NULL);
    if (files->len <= MAX_SEPARATE_JIT_FILES)
        return gathered;

    g_ptr_array_sort(files, compare_mappings);
    const TaskChange *const *changes = (const TaskChange *const *)files->pdata;
    for (size_t first = 0, end = 0; first < files->len; first = end) {
        while (end < files->len && changes[end]->pid == changes[first]->pid)
            end++;
        gather_process(catalog, changes + first, end - first, gathered);
    }

    notes_count(catalog_notes(catalog), g_hash_table_size(gathered),
                "files of generated code read as one binary per process, without source lines, because there "
                "are over %d",
                MAX_SEPARATE_JIT_FILES);
    return gathered;
}
