#include "decode/image/jit_code.h"

#include "decode/binary/jitdump.h"
#include "decode/binary/search.h"

#include <elf.h>

// A JIT maps its file right after it has written the header. If their times are further apart, the JIT used
// another clock than perf did.
#define MOST_CLOCK_SKEW_NS 100000000

typedef struct {
    Catalog *catalog;
    const TaskChange *announcement;
    const Jitdump *dump;
    const char *path;
    GArray *mappings; // TimedMapping
} JitMapper;

bool jit_code_is_announced_by(const TaskChange *change)
{
    return change->kind == TASK_MAP && change->pid != NO_ID && strstr(change->name, "/jit-") &&
           g_regex_match_simple("/jit-[0-9]+\\.dump( \\(deleted\\))?$", change->name, G_REGEX_RAW, 0);
}

// The recording's time of a time in the file; NO_TIME if the two cannot be related.
static uint64_t recorded_time(const JitMapper *mapper, uint64_t time)
{
    const TscClock *clock = &catalog_places(mapper->catalog)->recording->pt.clock;
    uint64_t start = mapper->dump->start_time, announced = mapper->announcement->time;
    if (mapper->dump->counts_tsc)
        return clock->multiplier ? MAX(tsc_to_ns(clock, time), announced) : NO_TIME;

    // A process that ran before the recording has no true time of mapping.
    bool is_other_clock =
        announced != NO_TIME && MAX(start, announced) - MIN(start, announced) > MOST_CLOCK_SKEW_NS;
    return is_other_clock ? announced + (MAX(time, start) - start) : MAX(time, announced);
}

// Makes a binary of functions that are sorted and do not overlap. NULL if there are too many binaries.
static Binary *add_binary(const JitMapper *mapper, const JitFunction *functions, size_t count)
{
    Binary *binary = catalog_add_generated(mapper->catalog, mapper->announcement);
    if (!binary)
        return NULL;

    g_autoptr(GArray) code = g_array_new(false, false, sizeof(Segment));
    binary->memory = g_mapped_file_ref(mapper->dump->file);
    binary->perf_map = g_new0(SymbolList, 1);
    binary->perf_map->symbols = g_array_new(false, false, sizeof(Symbol));
    for (const JitFunction *it = functions; it < functions + count; it++) {
        Segment segment = {
            .offset = it->address, .address = it->address, .size = it->size, .bytes = it->bytes};
        Symbol symbol = {.address = it->address, .size = it->size, .name = it->name, .is_function = true};
        g_array_append_val(code, segment);
        g_array_append_val(binary->perf_map->symbols, symbol);
    }

    binary->info.is_32_bit = mapper->dump->machine == EM_386;
    if (mapper->dump->machine == EM_X86_64 || mapper->dump->machine == EM_386)
        binary_set_code(binary, code, binary_keep(binary, "%s", mapper->path));
    return binary;
}

// Without a binary, the function's addresses become unknown code.
static void add_mapping(const JitMapper *mapper, const JitFunction *function, Binary *binary, uint64_t time)
{
    TimedMapping timed = {
        .time = time,
        .mapping =
            {
                .start = function->address,
                .end = function->address + function->size,
                .binary = binary ? binary : catalog_binaries(mapper->catalog)->pdata[UNMAPPED_BINARY],
                .kind = MAPPING_IN_PLACE,
                .pid = mapper->announcement->pid,
            },
    };
    g_array_append_val(mapper->mappings, timed);
}

static void map_replaced_function(const JitMapper *mapper, const JitFunction *function)
{
    uint64_t time = recorded_time(mapper, function->time);
    if (time != NO_TIME || !mapper->dump->counts_tsc)
        add_mapping(mapper, function, add_binary(mapper, function, 1), time);
    else
        notes_count(catalog_notes(mapper->catalog), 1,
                    "functions of %s left out because their addresses were reused, and the trace cannot "
                    "convert its TSC times",
                    mapper->path);
}

static void map_functions(const JitMapper *mapper)
{
    GArray *all = mapper->dump->functions;
    sorted_order(all);

    g_autoptr(GArray) lasting = g_array_new(false, false, sizeof(JitFunction));
    uint64_t covered_until = 0;
    for (guint i = 0; i < all->len; i++) {
        const JitFunction *function = &g_array_index(all, JitFunction, i);
        uint64_t end = function->address + function->size;
        if (function->address < covered_until || (i + 1 < all->len && function[1].address < end))
            map_replaced_function(mapper, function);
        else
            g_array_append_vals(lasting, function, 1);
        covered_until = MAX(covered_until, end);
    }

    Binary *binary =
        lasting->len ? add_binary(mapper, (const JitFunction *)lasting->data, lasting->len) : NULL;
    for (guint i = 0; i < lasting->len; i++)
        add_mapping(mapper, &g_array_index(lasting, JitFunction, i), binary, mapper->announcement->time);
}

static GPtrArray *list_paths(const SearchPlaces *places, const TaskChange *announcement)
{
    g_autofree char *recorded = search_undeleted_path(announcement->name);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (places->symfs)
        g_ptr_array_add(paths, g_build_filename(places->symfs, recorded, NULL));
    search_add_beside(paths, places, strrchr(recorded, '/') + 1);
    g_ptr_array_add(paths, g_steal_pointer(&recorded));
    return paths;
}

GArray *jit_code_map(Catalog *catalog, const TaskChange *announcement)
{
    g_autoptr(GPtrArray) paths = list_paths(catalog_places(catalog), announcement);
    guint found = 0;
    while (found + 1 < paths->len && !g_file_test(paths->pdata[found], G_FILE_TEST_EXISTS))
        found++;

    g_autoptr(GError) error = NULL;
    g_autoptr(Jitdump) dump = jitdump_open(paths->pdata[found], &error);
    if (!dump) {
        notes_remark(catalog_notes(catalog),
                     "generated code is missing: %s; put the jitdump file beside the trace", error->message);
        return NULL;
    }

    JitMapper mapper = {
        .catalog = catalog,
        .announcement = announcement,
        .dump = dump,
        .path = paths->pdata[found],
        .mappings = g_array_new(false, false, sizeof(TimedMapping)),
    };
    if (dump->is_cut_short)
        notes_remark(catalog_notes(catalog), "%s is cut short or damaged, so later functions are missing",
                     mapper.path);
    map_functions(&mapper);
    return mapper.mappings;
}
