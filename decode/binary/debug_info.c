#include "decode/binary/debug_info.h"

#include "decode/binary/binary_state.h"
#include "decode/binary/dwarf_search.h"
#include "decode/dwarf/dwarf_unit.h"
#include "decode/range_map.h"
#include "decode/sorted.h"

#include <dwarf.h>

#define SHARD_COUNT 16

// A compilation unit.
typedef struct {
    Dwarf_Die root;
    Skeleton skeleton;
    bool has_sought_split;
    SplitUnit *split; // with the functions of a skeleton; NULL if it was not found
    DwarfUnit *index; // made at first use
} Unit;

typedef struct {
    uint64_t address;
    size_t count;
    SourceFrame frames[];
} CachedStack;

// The cache of stacks is split into shards, so that threads seldom wait for the same lock.
typedef struct {
    GMutex lock;
    GHashTable *stacks; // CachedStack, by address
} Shard;

struct DebugInfo {
    GMutex lock; // held for calls into libdw
    Binary *binary;
    ElfFile *file; // the one with the DWARF
    DwarfFile *dwarf;
    DwarfFile *shared; // dwz's file, or NULL
    bool has_sought_package;
    SplitFile *package; // the .dwp file, or NULL
    CodeBounds bounds;
    GArray *units; // Unit
    RangePool *pool;
    RangeMap *unit_map; // to Unit
    GArray *ranges;     // DebugRange; NULL until first used
    Shard shards[SHARD_COUNT];
};

static ElfFile *file_with_dwarf(Binary *binary)
{
    if (g_once_init_enter(&binary->has_sought_dwarf)) {
        if (elf_file_has_dwarf(binary_file(binary)))
            binary->dwarf_file = binary_file(binary);
        else if (elf_file_has_dwarf(binary_debug_file(binary)))
            binary->dwarf_file = binary_debug_file(binary);
        g_once_init_leave(&binary->has_sought_dwarf, 1);
    }
    return binary->dwarf_file;
}

bool debug_info_exists(Binary *binary)
{
    return file_with_dwarf(binary);
}

static CodeBounds bounds_of(const ElfFile *file)
{
    CodeBounds bounds = {UINT64_MAX, 0};
    for (guint i = 0; i < file->sections->len; i++) {
        const Section *section = &g_array_index(file->sections, Section, i);
        if (section->is_executable && section->address) {
            bounds.start = MIN(bounds.start, section->address);
            bounds.end = MAX(bounds.end, section->address + section->size);
        }
    }
    return bounds;
}

// For the DIEs of the unit's root. libdw misreads a DWARF 4 skeleton that has children as a split unit.
static UnitAddresses root_addresses(const DebugInfo *info, const Unit *unit)
{
    bool is_old_skeleton = unit->skeleton.name && unit->skeleton.tables.version < 5;
    return (UnitAddresses){.bounds = info->bounds, .split = is_old_skeleton ? &unit->skeleton.tables : NULL};
}

// clang writes no .debug_aranges, so the units' own ranges are read.
static void index_units(DebugInfo *info)
{
    Unit unit = {0};
    int status;
    for (Dwarf_CU *at = NULL;
         (status = dwarf_get_units(info->dwarf->dwarf, at, &at, NULL, NULL, &unit.root, NULL)) == 0;) {
        int tag = unit.root.addr ? dwarf_tag(&unit.root) : DW_TAG_invalid;
        if (tag == DW_TAG_invalid)
            binary_note_debug_problem(info->binary,
                                      "%s: a compilation unit is damaged, or of an unknown DWARF version",
                                      info->file->path);
        if (tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit)
            continue;
        unit.skeleton = skeleton_read(info->dwarf, &unit.root);
        g_array_append_val(info->units, unit);
    }
    if (status < 0 || info->units->len == 0)
        binary_note_debug_problem(info->binary, "%s: its .debug_info section is damaged", info->file->path);

    // Backwards, so that an inline function which several units describe goes to the first of them.
    for (guint i = info->units->len; i-- > 0;) {
        Unit *it = &g_array_index(info->units, Unit, i);
        for (DieRange range = {0}; die_ranges_next(&it->root, root_addresses(info, it), &range);)
            info->unit_map = range_map_put(info->pool, info->unit_map, range.start, range.end, it);
    }
}

static DebugInfo *debug_info_new(Binary *binary)
{
    ElfFile *file = file_with_dwarf(binary);
    if (!file)
        return NULL;

    // Without the shared file, functions would lack their names, so then none of the DWARF is used.
    g_autoptr(GError) error = NULL;
    g_autoptr(DwarfFile) dwarf = dwarf_file_open(file, &error);
    DwarfFile *shared = NULL;
    if (!dwarf || !dwarf_search_shared_file(binary, file, &shared, &error)) {
        binary_note_debug_problem(binary, "%s", error->message);
        return NULL;
    }
    if (shared)
        dwarf_setalt(dwarf->dwarf, shared->dwarf);

    DebugInfo *info = g_new0(DebugInfo, 1);
    g_mutex_init(&info->lock);
    info->binary = binary;
    info->file = file;
    info->dwarf = g_steal_pointer(&dwarf);
    info->shared = shared;
    info->bounds = bounds_of(file);
    info->units = g_array_new(false, false, sizeof(Unit));
    info->pool = range_pool_new();
    for (size_t i = 0; i < SHARD_COUNT; i++) {
        g_mutex_init(&info->shards[i].lock);
        info->shards[i].stacks = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    }

    index_units(info);
    return info;
}

void debug_info_release(Binary *binary)
{
    DebugInfo *info = g_steal_pointer(&binary->debug_info);
    if (!info)
        return;
    for (size_t i = 0; i < SHARD_COUNT; i++) {
        g_hash_table_unref(info->shards[i].stacks);
        g_mutex_clear(&info->shards[i].lock);
    }

    g_clear_pointer(&info->ranges, g_array_unref);
    for (guint i = 0; i < info->units->len; i++) {
        dwarf_unit_free(g_array_index(info->units, Unit, i).index);
        split_unit_free(g_array_index(info->units, Unit, i).split);
    }
    range_pool_free(info->pool);
    g_array_unref(info->units);
    split_file_free(info->package);
    dwarf_file_free(info->dwarf);
    dwarf_file_free(info->shared);
    g_mutex_clear(&info->lock);
    g_free(info);
}

static DebugInfo *info_of(Binary *binary)
{
    if (g_once_init_enter(&binary->has_debug_info)) {
        binary->debug_info = debug_info_new(binary);
        g_once_init_leave(&binary->has_debug_info, 1);
    }
    return binary->debug_info;
}

const char *debug_info_problem(Binary *binary)
{
    info_of(binary);
    return g_atomic_pointer_get(&binary->debug_problem);
}

static void find_split_unit(DebugInfo *info, Unit *unit)
{
    g_autoptr(GError) error = NULL;
    if (!info->has_sought_package)
        info->package = dwarf_search_package(info->binary, info->file, &error);
    info->has_sought_package = unit->has_sought_split = true;

    unit->split = dwarf_search_split_unit(info->binary, info->file, info->package, &unit->skeleton,
                                          error ? NULL : &error);
    if (unit->split)
        return;
    g_atomic_int_inc(&info->binary->missing_split_units);
    if (error)
        binary_note_debug_problem(info->binary, "%s", error->message);
    else
        binary_note_debug_problem(info->binary, "%s: not found, and no .dwp file contains it",
                                  unit->skeleton.name);
}

// Where the unit's functions are described: in its split unit if there is one, and else under its root.
static UnitTree tree_of(DebugInfo *info, Unit *unit)
{
    if (unit->skeleton.name && !unit->has_sought_split)
        find_split_unit(info, unit);
    if (!unit->split)
        return (UnitTree){.die = unit->root, .addresses = root_addresses(info, unit)};
    return (UnitTree){.die = unit->split->tree,
                      .addresses = {.bounds = info->bounds, .split = &unit->split->tables}};
}

static CachedStack *cached_stack_new(DebugInfo *info, uint64_t address)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(SourceFrame));
    g_mutex_lock(&info->lock);
    Unit *unit = (Unit *)range_map_find(info->unit_map, address).value;
    if (unit && !unit->index)
        unit->index = dwarf_unit_new(unit->root, tree_of(info, unit));
    if (unit)
        dwarf_unit_frames(unit->index, address, frames);
    g_mutex_unlock(&info->lock);

    CachedStack *stack = g_malloc(sizeof *stack + frames->len * sizeof(SourceFrame));
    *stack = (CachedStack){.address = address, .count = frames->len};
    for (guint i = 0; i < frames->len; i++)
        stack->frames[i] = g_array_index(frames, SourceFrame, i);
    return stack;
}

// Gives the cached stack of `address`. If there is none, caches and gives `offer`, which may be NULL.
static const CachedStack *find_or_cache(Shard *shard, uint64_t address, CachedStack *offer)
{
    g_mutex_lock(&shard->lock);
    CachedStack *stack = g_hash_table_lookup(shard->stacks, &address);
    if (stack) {
        g_free(offer); // another thread was quicker
    } else if (offer) {
        g_hash_table_add(shard->stacks, offer);
        stack = offer;
    }
    g_mutex_unlock(&shard->lock);
    return stack;
}

SourceStack debug_info_stack(Binary *binary, uint64_t address)
{
    DebugInfo *info = info_of(binary);
    if (!info)
        return (SourceStack){0};

    Shard *shard = &info->shards[(address ^ address >> 4) % SHARD_COUNT];
    const CachedStack *stack = find_or_cache(shard, address, NULL);
    if (!stack)
        stack = find_or_cache(shard, address, cached_stack_new(info, address));
    return (SourceStack){.frames = stack->frames, .count = stack->count};
}

bool debug_info_is_from_gcc(Binary *binary, uint64_t address)
{
    DebugInfo *info = info_of(binary);
    if (!info)
        return false;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&info->lock);
    Unit *unit = (Unit *)range_map_find(info->unit_map, address).value;
    if (!unit)
        return false;

    Dwarf_Die tree = tree_of(info, unit).die;
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(&tree, DW_AT_producer, &attribute));
    return producer && g_str_has_prefix(producer, "GNU ");
}

const DebugRange *debug_info_ranges(Binary *binary, size_t *count)
{
    *count = 0;
    DebugInfo *info = info_of(binary);
    if (!info)
        return NULL;

    g_mutex_lock(&info->lock);
    if (!info->ranges) {
        info->ranges = g_array_new(false, false, sizeof(DebugRange));
        for (guint i = 0; i < info->units->len; i++)
            dwarf_unit_list_functions(tree_of(info, &g_array_index(info->units, Unit, i)), info->ranges);
        sorted_order(info->ranges);
    }
    g_mutex_unlock(&info->lock);

    *count = info->ranges->len;
    return (const DebugRange *)info->ranges->data;
}
