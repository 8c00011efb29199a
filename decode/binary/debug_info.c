#include "decode/binary/debug_info.h"

#include "decode/binary/binary_state.h"
#include "decode/dwarf/dwarf_unit.h"
#include "decode/range_map.h"
#include "decode/regular_file.h"
#include "decode/sorted.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <unistd.h>

#define SHARD_COUNT 16

// A compilation unit.
typedef struct {
    Dwarf_Die root;
    bool is_skeleton; // split DWARF: its functions are described in a .dwo file
    Dwarf_Die tree;   // the DIE that contains the functions; looked for at first use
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
    char *directory; // of the file with the DWARF
    Dwarf *dwarf;
    CodeBounds bounds;
    GArray *units; // Unit
    RangePool *pool;
    RangeMap *unit_map; // to Unit
    GArray *ranges;     // DebugRange; NULL until first used
    Shard shards[SHARD_COUNT];
};

static const ElfFile *file_with_dwarf(Binary *binary)
{
    if (elf_file_has_dwarf(binary_file(binary)))
        return binary_file(binary);
    return elf_file_has_dwarf(binary_debug_file(binary)) ? binary_debug_file(binary) : NULL;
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

// clang writes no .debug_aranges, so the units' own ranges are read.
static void index_units(DebugInfo *info)
{
    Unit unit = {0};
    uint8_t type;
    for (Dwarf_CU *at = NULL; dwarf_get_units(info->dwarf, at, &at, NULL, &type, &unit.root, NULL) == 0;) {
        unit.is_skeleton = type == DW_UT_skeleton;
        if (type == DW_UT_compile || unit.is_skeleton)
            g_array_append_val(info->units, unit);
    }

    // Backwards, so that an inline function which several units describe goes to the first of them.
    for (guint i = info->units->len; i-- > 0;) {
        Unit *it = &g_array_index(info->units, Unit, i);
        for (DieRange range = {0}; dwarf_unit_next_range(&it->root, info->bounds, &range);)
            info->unit_map = range_map_put(info->pool, info->unit_map, range.start, range.end, it);
    }
}

// libdw itself opens the files that DWARF names, and would wait for ever on a FIFO.
static bool is_safe_to_open(const char *directory, const char *subdirectory, const char *name)
{
    const char *parts[] = {directory, subdirectory, name, NULL};
    int first = 0; // the last absolute part is where the path begins
    if (g_path_is_absolute(name))
        first = 2;
    else if (g_path_is_absolute(subdirectory))
        first = 1;

    g_autofree char *path = g_build_filenamev((char **)parts + first);
    return !regular_file_is_not(path);
}

// libdw decompresses sections in place, so it gets a view of the file to itself.
static Dwarf *dwarf_open(const char *path, const char *directory)
{
    int descriptor = regular_file_open(path, NULL);
    if (descriptor < 0)
        return NULL;
    Dwarf *dwarf = dwarf_begin(descriptor, DWARF_C_READ);
    elf_cntl(dwarf_getelf(dwarf), ELF_C_FDDONE);
    close(descriptor);

    const char *shared_file; // dwz moves the DWARF that several files share into this file
    const void *id;
    if (dwarf && dwelf_dwarf_gnu_debugaltlink(dwarf, &shared_file, &id) > 0 &&
        !is_safe_to_open(directory, "", shared_file))
        g_clear_pointer(&dwarf, dwarf_end);
    return dwarf;
}

static DebugInfo *debug_info_new(Binary *binary)
{
    const ElfFile *file = file_with_dwarf(binary);
    if (!file)
        return NULL;
    g_autofree char *directory = elf_file_directory(file);
    Dwarf *dwarf = dwarf_open(file->path, directory);
    if (!dwarf)
        return NULL;

    DebugInfo *info = g_new0(DebugInfo, 1);
    g_mutex_init(&info->lock);
    info->binary = binary;
    info->directory = g_steal_pointer(&directory);
    info->dwarf = dwarf;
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
    for (guint i = 0; i < info->units->len; i++)
        dwarf_unit_free(g_array_index(info->units, Unit, i).index);
    range_pool_free(info->pool);
    g_array_unref(info->units);
    dwarf_end(info->dwarf);
    g_free(info->directory);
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

static bool find_split_unit(const DebugInfo *info, Unit *unit)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(&unit->root, DW_AT_dwo_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr(&unit->root, DW_AT_GNU_dwo_name, &attribute));
    const char *built_in = dwarf_formstring(dwarf_attr(&unit->root, DW_AT_comp_dir, &attribute));
    return name && is_safe_to_open(info->directory, "", name) &&
           is_safe_to_open(info->directory, built_in ? built_in : "", name) &&
           dwarf_cu_info(unit->root.cu, NULL, NULL, NULL, &unit->tree, NULL, NULL, NULL) == 0 &&
           unit->tree.addr;
}

static Dwarf_Die tree_of(const DebugInfo *info, Unit *unit)
{
    if (!unit->tree.addr && !(unit->is_skeleton && find_split_unit(info, unit))) {
        unit->tree = unit->root;
        g_atomic_int_add(&info->binary->missing_split_units, unit->is_skeleton);
    }
    return unit->tree;
}

static CachedStack *cached_stack_new(DebugInfo *info, uint64_t address)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(SourceFrame));
    g_mutex_lock(&info->lock);
    Unit *unit = (Unit *)range_map_find(info->unit_map, address).value;
    if (unit && !unit->index)
        unit->index = dwarf_unit_new(unit->root, tree_of(info, unit), info->bounds);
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

    Dwarf_Die tree = tree_of(info, unit);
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
            dwarf_unit_list_functions(tree_of(info, &g_array_index(info->units, Unit, i)), info->bounds,
                                      info->ranges);
        sorted_order(info->ranges);
    }
    g_mutex_unlock(&info->lock);

    *count = info->ranges->len;
    return (const DebugRange *)info->ranges->data;
}
