#include "decode/image/debug_info.h"

#include "decode/image/binary_private.h"
#include "decode/image/dwarf_unit.h"
#include "decode/image/range_map.h"
#include "decode/image/regular_file.h"
#include "decode/image/sorted.h"

#include <dwarf.h>
#include <unistd.h>

#define SHARD_COUNT 16

typedef struct {
    Dwarf_Die root;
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
    for (Dwarf_CU *at = NULL; dwarf_get_units(info->dwarf, at, &at, NULL, &type, &unit.root, NULL) == 0;)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            g_array_append_val(info->units, unit);
    // Backwards, so that the first of the units that share an inline function holds it.
    for (guint i = info->units->len; i-- > 0;) {
        Unit *it = &g_array_index(info->units, Unit, i);
        for (DieRange range = {0}; dwarf_unit_next_range(&it->root, info->bounds, &range);)
            info->unit_map = range_map_put(info->pool, info->unit_map, range.start, range.end, it);
    }
}

// libdw decompresses sections in place, so it gets a view of the file to itself.
static Dwarf *dwarf_open(const char *path)
{
    int descriptor = regular_file_open(path, NULL);
    if (descriptor < 0)
        return NULL;
    Dwarf *dwarf = dwarf_begin(descriptor, DWARF_C_READ);
    elf_cntl(dwarf_getelf(dwarf), ELF_C_FDDONE);
    close(descriptor);
    return dwarf;
}

static DebugInfo *debug_info_new(const ElfFile *file)
{
    Dwarf *dwarf = file ? dwarf_open(file->path) : NULL;
    if (!dwarf)
        return NULL;
    DebugInfo *info = g_new0(DebugInfo, 1);
    g_mutex_init(&info->lock);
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
    g_mutex_clear(&info->lock);
    g_free(info);
}

static DebugInfo *info_of(Binary *binary)
{
    if (g_once_init_enter(&binary->has_debug_info)) {
        binary->debug_info = debug_info_new(file_with_dwarf(binary));
        g_once_init_leave(&binary->has_debug_info, 1);
    }
    return binary->debug_info;
}

static Dwarf_Die tree_of(const Unit *unit)
{
    return unit->root;
}

static Answer *answer_new(DebugInfo *info, uint64_t address)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(SourceFrame));
    g_mutex_lock(&info->lock);
    Unit *unit = (Unit *)range_map_find(info->unit_map, address).value;
    if (unit && !unit->index)
        unit->index = dwarf_unit_new(unit->root, tree_of(unit), info->bounds);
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
            dwarf_unit_list_functions(tree_of(&g_array_index(info->units, Unit, i)), info->bounds,
                                      info->ranges);
        sorted_order(info->ranges);
    }
    g_mutex_unlock(&info->lock);
    *count = info->ranges->len;
    return (const DebugRange *)info->ranges->data;
}
