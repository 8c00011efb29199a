#include "decode/binary/debug_info.h"

#include "decode/binary/binary_private.h"
#include "decode/dwarf/dwarf_unit.h"
#include "decode/range_map.h"
#include "decode/regular_file.h"
#include "decode/sorted.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <unistd.h>

#define SHARD_COUNT 16

typedef struct {
    Dwarf_Die root;
    bool is_skeleton;
    Dwarf_Die tree;   // holds the functions; looked for at first use
    DwarfUnit *index; // made at first use
} Unit;

typedef struct {
    uint64_t address;
    size_t count;
    SourceFrame frames[];
} Answer;

// Answers are spread over several locks, so that threads seldom meet.
typedef struct {
    GMutex lock;
    GHashTable *answers;
} Shard;

struct DebugInfo {
    GMutex lock; // held for calls into libdw
    Binary *binary;
    char *folder; // of the file with the DWARF
    Dwarf *dwarf;
    CodeBounds bounds;
    GArray *units; // Unit
    RangePool *pool;
    RangeMap *unit_map;
    GArray *ranges; // DebugRange; NULL until first used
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
    // Backwards, so that the first of the units that share an inline function holds it.
    for (guint i = info->units->len; i-- > 0;) {
        Unit *it = &g_array_index(info->units, Unit, i);
        for (DieRange range = {0}; dwarf_unit_next_range(&it->root, info->bounds, &range);)
            info->unit_map = range_map_put(info->pool, info->unit_map, range.start, range.end, it);
    }
}

// libdw itself opens the files that DWARF names, and would wait for ever on a FIFO.
static bool is_safe_to_open(const char *folder, const char *subfolder, const char *name)
{
    const char *parts[] = {folder, subfolder, name, NULL};
    int first = g_path_is_absolute(name) ? 2 : g_path_is_absolute(subfolder);
    g_autofree char *path = g_build_filenamev((char **)parts + first);
    return !regular_file_is_not(path);
}

// libdw decompresses sections in place, so it gets a view of the file to itself.
static Dwarf *dwarf_open(const char *path, const char *folder)
{
    int descriptor = regular_file_open(path, NULL);
    if (descriptor < 0)
        return NULL;
    Dwarf *dwarf = dwarf_begin(descriptor, DWARF_C_READ);
    elf_cntl(dwarf_getelf(dwarf), ELF_C_FDDONE);
    close(descriptor);
    const char *shared_file; // which dwz makes
    const void *id;
    if (dwarf && dwelf_dwarf_gnu_debugaltlink(dwarf, &shared_file, &id) > 0 &&
        !is_safe_to_open(folder, "", shared_file))
        g_clear_pointer(&dwarf, dwarf_end);
    return dwarf;
}

static DebugInfo *debug_info_new(Binary *binary)
{
    const ElfFile *file = file_with_dwarf(binary);
    if (!file)
        return NULL;
    g_autofree char *folder = elf_file_folder(file);
    Dwarf *dwarf = dwarf_open(file->path, folder);
    if (!dwarf)
        return NULL;
    DebugInfo *info = g_new0(DebugInfo, 1);
    g_mutex_init(&info->lock);
    info->binary = binary;
    info->folder = g_steal_pointer(&folder);
    info->dwarf = dwarf;
    info->bounds = bounds_of(file);
    info->units = g_array_new(false, false, sizeof(Unit));
    info->pool = range_pool_new();
    for (size_t i = 0; i < SHARD_COUNT; i++) {
        g_mutex_init(&info->shards[i].lock);
        info->shards[i].answers = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    }
    index_units(info);
    return info;
}

void debug_info_free(DebugInfo *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < SHARD_COUNT; i++) {
        g_hash_table_unref(info->shards[i].answers);
        g_mutex_clear(&info->shards[i].lock);
    }
    g_clear_pointer(&info->ranges, g_array_unref);
    for (guint i = 0; i < info->units->len; i++)
        dwarf_unit_free(g_array_index(info->units, Unit, i).index);
    range_pool_free(info->pool);
    g_array_unref(info->units);
    dwarf_end(info->dwarf);
    g_free(info->folder);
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
    name = name ? name : dwarf_formstring(dwarf_attr(&unit->root, DW_AT_GNU_dwo_name, &attribute));
    const char *built_in = dwarf_formstring(dwarf_attr(&unit->root, DW_AT_comp_dir, &attribute));
    return name && is_safe_to_open(info->folder, "", name) &&
           is_safe_to_open(info->folder, built_in ? built_in : "", name) &&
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

static Answer *answer_new(DebugInfo *info, uint64_t address)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(SourceFrame));
    g_mutex_lock(&info->lock);
    Unit *unit = (Unit *)range_map_find(info->unit_map, address).value;
    if (unit && !unit->index)
        unit->index = dwarf_unit_new(unit->root, tree_of(info, unit), info->bounds);
    if (unit)
        dwarf_unit_frames(unit->index, address, frames);
    g_mutex_unlock(&info->lock);

    Answer *answer = g_malloc(sizeof *answer + frames->len * sizeof(SourceFrame));
    *answer = (Answer){.address = address, .count = frames->len};
    for (guint i = 0; i < frames->len; i++)
        answer->frames[i] = g_array_index(frames, SourceFrame, i);
    return answer;
}

// Gives the shard's answer for the address. If it has none, it keeps `offer`, which may be NULL.
static const Answer *exchange(Shard *shard, uint64_t address, Answer *offer)
{
    g_mutex_lock(&shard->lock);
    Answer *answer = g_hash_table_lookup(shard->answers, &address);
    if (answer)
        g_free(offer);
    else if ((answer = offer))
        g_hash_table_add(shard->answers, offer);
    g_mutex_unlock(&shard->lock);
    return answer;
}

SourceStack debug_info_stack(Binary *binary, uint64_t address)
{
    DebugInfo *info = info_of(binary);
    if (!info)
        return (SourceStack){0};
    Shard *shard = &info->shards[(address ^ address >> 4) % SHARD_COUNT];
    const Answer *answer = exchange(shard, address, NULL);
    if (!answer)
        answer = exchange(shard, address, answer_new(info, address));
    return (SourceStack){answer->frames, answer->count};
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
