#include "decode/binary/function_table.h"

#include "decode/binary/kernel_labels.h"
#include "decode/elf/eh_frame.h"
#include "decode/elf/plt.h"
#include "decode/sorted.h"

#include <string.h>

// A part of a function as a symbol or an unwind entry describes it, before overlaps are settled.
typedef struct {
    Function function;
    uint32_t unit;   // as in Symbol
    bool is_unsized; // has no size, so it ends where the next part begins
} Part;
ASSERT_SORTED_BY(Part, function.start);

static bool names_code(const SymbolTable *table, const Symbol *symbol)
{
    if (!symbol->section)
        return symbol->is_function;

    const Section *section = &table->sections[symbol->section];
    bool is_marker = symbol->is_label && (*symbol->name == '$' || *symbol->name == '.');
    return (symbol->is_function || symbol->is_label) && !is_marker && section->is_executable &&
           symbol->address - section->address < section->size;
}

// Orders the names of one address; lower is better. The best is the name that programs call, not an internal
// or obsolete one. The vdso is the exception: the C library's caller has that name, and would seem to
// recurse.
static uint64_t alias_rank(const SymbolTable *table, const Symbol *symbol)
{
    bool is_old =
        symbol->binding == BINDING_OLD_VERSION || (strchr(symbol->name, '@') && !strstr(symbol->name, "@@"));

    uint64_t rank = !symbol->is_function;
    rank = rank << 1 | is_old;
    rank = rank << 4 | (table->kind == BINARY_VDSO ? 0 : MIN(strspn(symbol->name, "_"), 15));
    rank = rank << 2 | symbol->binding;
    return rank << 32 | (uint32_t)strcspn(symbol->name, "@");
}

static bool is_better_alias(const SymbolTable *table, const Symbol *symbol, const Symbol *best)
{
    uint64_t rank = alias_rank(table, symbol), best_rank = alias_rank(table, best);
    return rank != best_rank ? rank < best_rank : strcmp(symbol->name, best->name) < 0;
}

static FunctionRole role_of(const char *name, bool is_kernel)
{
    static const char *const thunks[] = {"__x86_indirect_", "__x86_return_thunk", "__llvm_retpoline_",
                                         "__llvm_external_retpoline_", "__llvm_lvi_thunk_"};
    if (is_kernel && strcmp(name, "__switch_to") == 0)
        return FUNCTION_TASK_SWITCH;
    if (is_kernel && (g_str_has_suffix(name, "_return_thunk") || g_str_has_suffix(name, "_safe_ret")))
        return FUNCTION_STUB;

    for (size_t i = 0; name[0] == '_' && name[1] == '_' && i < G_N_ELEMENTS(thunks); i++)
        if (g_str_has_prefix(name, thunks[i]))
            return FUNCTION_STUB;
    return FUNCTION_ORDINARY;
}

// Makes one part of all symbols at the address of symbol *index, and steps over them.
// False when none of them names code.
static bool join_aliases(const SymbolTable *table, size_t *index, Part *part)
{
    uint64_t address = table->symbols[*index].address, size = 0;
    const Symbol *best = NULL;
    FunctionRole role = FUNCTION_ORDINARY;
    for (; *index < table->symbol_count && table->symbols[*index].address == address; ++*index) {
        const Symbol *symbol = &table->symbols[*index];
        if (!names_code(table, symbol))
            continue;
        if (!best || is_better_alias(table, symbol, best))
            best = symbol;
        size = MAX(size, symbol->size);
        if (role == FUNCTION_ORDINARY)
            role = role_of(symbol->name, table->kind == BINARY_KERNEL);
    }
    if (!best)
        return false;

    uint64_t room = UINT64_MAX - address;
    if (best->section) {
        const Section *section = &table->sections[best->section];
        room = MIN(room, section->size - (address - section->address));
    }
    uint64_t end = address + (size ? MIN(size, room) : room);
    *part = (Part){
        .function = {.start = address, .end = end, .entry = address, .symbol = best->name, .role = role},
        .unit = best->unit,
        .is_unsized = !size,
    };
    return true;
}

static GArray *named_parts(const SymbolTable *table)
{
    GArray *parts = g_array_new(false, false, sizeof(Part));
    uint64_t covered_until = 0;
    for (size_t index = 0; index < table->symbol_count;) {
        Part part;
        if (!join_aliases(table, &index, &part))
            continue;
        if (part.is_unsized && part.function.start < covered_until)
            continue; // a label inside a function

        if (!part.is_unsized)
            covered_until = MAX(covered_until, part.function.end);
        g_array_append_val(parts, part);
    }
    return parts;
}

// "f" for "f.cold", "f.cold.2", "f.__part.1" and so on; otherwise NULL. The caller frees the name.
static char *parent_name(const char *name)
{
    static const char *const suffixes[] = {".cold", ".warm", ".eh", ".__part"};
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
        for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
            if (!g_str_has_prefix(dot, suffixes[i]))
                continue;
            const char *rest = dot + strlen(suffixes[i]);
            if (!rest[strspn(rest, ".0123456789")])
                return g_strndup(name, (size_t)(dot - name));
        }
    return NULL;
}

// Static functions can share a name, so a split part's parent is looked up in its own object file first.
#define ANY_UNIT UINT32_MAX

static char *parent_key(const char *name, uint32_t unit)
{
    return g_strdup_printf("%x %s", unit, name);
}

// Maps parent_key() to the Symbol, or to NULL if several have that key, for the names in `wanted`.
static GHashTable *index_parents(const SymbolTable *table, GHashTable *wanted)
{
    GHashTable *parents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < table->symbol_count; i++) {
        const Symbol *symbol = &table->symbols[i];
        if (!names_code(table, symbol) || !g_hash_table_contains(wanted, symbol->name))
            continue;
        const uint32_t units[] = {symbol->unit, ANY_UNIT};
        for (size_t u = 0; u < G_N_ELEMENTS(units); u++) {
            char *key = parent_key(symbol->name, units[u]);
            bool is_ambiguous = g_hash_table_contains(parents, key);
            g_hash_table_insert(parents, key, is_ambiguous ? NULL : (void *)symbol);
        }
    }
    return parents;
}

static uint64_t parent_entry(GHashTable *parents, const char *name, uint32_t unit)
{
    const uint32_t units[] = {unit, 0, ANY_UNIT};
    for (size_t u = 0; u < G_N_ELEMENTS(units); u++) {
        g_autofree char *key = parent_key(name, units[u]);
        const Symbol *parent = g_hash_table_lookup(parents, key);
        if (parent)
            return parent->address;
    }
    return UNKNOWN_ENTRY;
}

// Gives each split part, such as "f.cold", the entry of its parent function.
static void link_split_parts(const SymbolTable *table, GArray *parts)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = g_ptr_array_new_full(parts->len, g_free);
    for (guint i = 0; i < parts->len; i++) {
        g_ptr_array_add(names, parent_name(g_array_index(parts, Part, i).function.symbol));
        if (names->pdata[i])
            g_hash_table_add(wanted, names->pdata[i]);
    }
    if (!g_hash_table_size(wanted))
        return;

    g_autoptr(GHashTable) parents = index_parents(table, wanted);

    for (guint i = 0; i < parts->len; i++) {
        Part *part = &g_array_index(parts, Part, i);
        if (names->pdata[i])
            part->function.entry = parent_entry(parents, names->pdata[i], part->unit);
    }
}

// For addresses in rising order. `passed` counts the parts that start at or below the previous address.
static bool is_covered(const GArray *parts, guint *passed, uint64_t address)
{
    while (*passed < parts->len && g_array_index(parts, Part, *passed).function.start <= address)
        ++*passed;
    if (*passed == 0)
        return false;

    const Part *part = &g_array_index(parts, Part, *passed - 1);
    return part->function.start == address || (!part->is_unsized && address < part->function.end);
}

// Adds the PLT's stubs, and the code that only the unwind tables know.
static void add_unnamed_parts(ElfFile *file, GStringChunk *names, GArray *parts)
{
    g_autoptr(GArray) stubs = g_array_new(false, false, sizeof(Function));
    plt_read(file, parts, names, stubs);

    g_autoptr(GArray) entries = eh_frame_read(file);
    g_autoptr(GArray) added = g_array_sized_new(false, false, sizeof(Part), entries->len);
    guint passed = 0;
    for (guint i = 0; i < entries->len; i++) {
        const UnwindEntry *it = &g_array_index(entries, UnwindEntry, i);
        uint64_t entry = it->starts_inside ? UNKNOWN_ENTRY : it->start;
        Part part = {.function = {.start = it->start, .end = it->end, .entry = entry}};
        if (!is_covered(parts, &passed, it->start) && !sorted_containing(stubs, it->start))
            g_array_append_val(added, part);
    }
    sorted_merge(parts, added);

    g_array_set_size(added, 0);
    for (guint i = 0; i < stubs->len; i++) {
        Part part = {.function = g_array_index(stubs, Function, i)};
        g_array_append_val(added, part);
    }
    sorted_merge(parts, added);
}

static void append_clipped(GArray *functions, Function function, uint64_t start, uint64_t limit)
{
    function.start = start;
    function.end = MIN(function.end, limit);
    if (function.start < function.end)
        g_array_append_val(functions, function);
}

// Cuts each part where the next begins. A function that contains another one resumes after it.
static GArray *settle_overlaps(const GArray *parts)
{
    GArray *functions = g_array_sized_new(false, false, sizeof(Function), parts->len);
    Function outer = {0};
    for (guint i = 0; i < parts->len; i++) {
        const Part *part = &g_array_index(parts, Part, i);
        uint64_t next = i + 1 < parts->len ? part[1].function.start : UINT64_MAX;
        append_clipped(functions, part->function, part->function.start, next);
        if (!part->is_unsized && part->function.end > outer.end)
            outer = part->function;
        else
            append_clipped(functions, outer, part->function.end, next);
    }
    return functions;
}

GArray *function_table_build(const SymbolTable *table, ElfFile *file, GStringChunk *names)
{
    g_autoptr(GArray) parts = named_parts(table);
    link_split_parts(table, parts);
    if (file)
        add_unnamed_parts(file, names, parts);

    GArray *functions = settle_overlaps(parts);
    if (table->kind == BINARY_KERNEL)
        kernel_labels_join(functions, table->symbols, table->symbol_count, table->sections,
                           table->section_count);
    return functions;
}
