#include "decode/image/image.h"

#include "decode/binary/binary_state.h"
#include "decode/image/address_space.h"
#include "decode/image/jit_code.h"
#include "decode/image/jit_files.h"
#include "decode/image/seams.h"
#include "decode/intern.h"
#include "decode/sorted.h"
#include "decode/x86/system_call.h"

#define COMM_LENGTH 15 // the kernel cuts a task's name to this

// The sources of a memory map's mappings. Earlier layers hide later ones.
enum {
    LAYER_OPTIONS, // --memory and --binary
    LAYER_OWN,     // the process's own
    LAYER_COMMON,  // the kernel's, and others that apply to every process
    LAYER_COUNT
};

struct MemoryMap {
    uint64_t since, until;
    const RangeMap *layers[LAYER_COUNT];
    uint32_t generation;
};
ASSERT_SORTED_BY(MemoryMap, since);

// A process from a fork or an exec until the next exec, or until its pid is reused.
typedef struct {
    uint64_t since;
    AddressSpace *space;
    uint32_t generation;
    RangeMap *mapped; // to Mapping: the latest ones, while the changes are read
    bool has_jitdump; // which tells its generated code better than its anonymous mappings do
    gsize has_memory_maps;
    GArray *memory_maps; // MemoryMap, by time; made at first use
} ProcessRun;
ASSERT_SORTED_BY(ProcessRun, since);

// All that ran under one pid.
typedef struct {
    GArray *runs; // ProcessRun, by time

    // Used while the changes are read, to tell the main executable.
    const char *comm; // the name that the process took since it last mapped a file, or NULL
    bool awaits_main; // the next file that it maps, other than a library, is its executable
} Process;

struct Image {
    const Recording *recording;
    Catalog *catalog;
    GPtrArray *mappings;   // Mapping *, which the spaces point to
    GHashTable *processes; // Process *, by pid
    AddressSpace *common;  // the mappings that apply to every process
    Process *merged;       // all processes' mappings in one space
    Process *unknown;      // stands for the processes of which nothing is known
    RangeMap *options;     // to Mapping: from --memory and --binary

    GHashTable *jit_files; // from jit_files_gather()

    GMutex lock; // held while periods are worked out
    RangePool *pool;
};

static ProcessRun *begin_run(Process *process, uint64_t since, uint32_t generation)
{
    ProcessRun run = {.since = since, .space = address_space_new(since), .generation = generation};
    g_array_append_val(process->runs, run);
    return &g_array_index(process->runs, ProcessRun, process->runs->len - 1);
}

static ProcessRun *current_run(Process *process)
{
    if (!process->runs->len)
        return begin_run(process, NO_TIME, 0);
    return &g_array_index(process->runs, ProcessRun, process->runs->len - 1);
}

static Process *process_new(void)
{
    Process *process = g_new0(Process, 1);
    process->runs = g_array_new(false, false, sizeof(ProcessRun));
    return process;
}

static void process_free(void *data)
{
    Process *process = data;
    for (guint i = 0; i < process->runs->len; i++) {
        ProcessRun *run = &g_array_index(process->runs, ProcessRun, i);
        g_clear_pointer(&run->memory_maps, g_array_unref);
        address_space_free(run->space);
    }
    g_array_unref(process->runs);
    g_free(process);
}

static Process *process_of(Image *image, int32_t pid)
{
    Process *process = g_hash_table_lookup(image->processes, GINT_TO_POINTER(pid));
    if (!process) {
        process = process_new();
        g_hash_table_insert(image->processes, GINT_TO_POINTER(pid), process);
    }
    return process;
}

static const Mapping *keep_mapping(Image *image, Mapping mapping)
{
    Mapping *kept = g_memdup2(&mapping, sizeof mapping);
    g_ptr_array_add(image->mappings, kept);
    return kept;
}

// Decides whether a newly mapped file is the process's main executable. Old kernels do not mark an exec, but
// the task takes the name of the file that it maps next.
static void detect_main(Process *process, BinaryInfo *info)
{
    if (info->kind != BINARY_FILE)
        return;

    bool is_named_after = process->comm && strncmp(process->comm, info->name, COMM_LENGTH) == 0;
    bool is_library = g_str_has_suffix(info->name, ".so") || strstr(info->name, ".so.");
    bool is_first = process->awaits_main && !is_library;
    info->is_main |= is_named_after || is_first;

    process->awaits_main &= !is_first;
    process->comm = NULL;
}

static void map_in_process(Image *image, RangePool *pool, Process *process, uint64_t time,
                           const Mapping *mapping)
{
    ProcessRun *run = current_run(process);
    run->mapped = seams_add_mapping(pool, run->mapped, mapping);
    address_space_map(run->space, time, mapping);
    address_space_map(current_run(image->merged)->space, time, mapping);
}

static void read_jitdump(Image *image, RangePool *pool, const TaskChange *announcement)
{
    Process *process = process_of(image, announcement->pid);
    process->awaits_main |= !process->runs->len;
    if (current_run(process)->has_jitdump)
        return;

    g_autoptr(GArray) mappings = jit_code_map(image->catalog, announcement);
    current_run(process)->has_jitdump = mappings;
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const TimedMapping *timed = &g_array_index(mappings, TimedMapping, i);
        map_in_process(image, pool, process, timed->time, keep_mapping(image, timed->mapping));
    }
}

static void read_gathered_jit_file(Image *image, RangePool *pool, const TaskChange *change, Binary *binary)
{
    Mapping mapping = {.start = change->start,
                       .end = mapped_bounds(change).end,
                       .binary = binary,
                       .kind = MAPPING_IN_PLACE,
                       .pid = change->pid};
    map_in_process(image, pool, process_of(image, change->pid), change->time, keep_mapping(image, mapping));
}

static void read_map(Image *image, RangePool *pool, const TaskChange *change)
{
    Binary *gathered = g_hash_table_lookup(image->jit_files, change);
    if (gathered) {
        read_gathered_jit_file(image, pool, change, gathered);
        return;
    }

    Binary *binary = catalog_add_mapped(image->catalog, change);
    if (!binary)
        return;

    const Mapping *mapping = keep_mapping(image, mapping_of_change(change, binary));
    if (change->pid == NO_ID || change->is_kernel) {
        address_space_map(image->common, change->time, mapping);
        return;
    }

    Process *process = process_of(image, change->pid);
    process->awaits_main |= !process->runs->len;
    if (!(binary->is_generated && current_run(process)->has_jitdump))
        map_in_process(image, pool, process, change->time, mapping);
    detect_main(process, &binary->info);
}

static void read_exec(Image *image, const TaskChange *change)
{
    Process *process = process_of(image, change->pid);
    uint32_t generation = process->runs->len ? current_run(process)->generation + 1 : 1;
    begin_run(process, change->time, generation);
    process->awaits_main = true;
}

static void read_fork(Image *image, RangePool *pool, const TaskChange *change)
{
    if (change->synthesized || change->pid == change->parent_pid)
        return;

    Process *child = process_of(image, change->pid), *parent = process_of(image, change->parent_pid);
    ProcessRun *run = begin_run(child, change->time, 0);
    child->awaits_main = !parent->runs->len;
    if (!parent->runs->len)
        return;

    address_space_fork(current_run(parent)->space, run->space);
    range_pool_keep(pool);
    run->mapped = current_run(parent)->mapped;
}

static void read_changes(Image *image)
{
    const GArray *changes = image->recording->changes;
    RangePool *pool = range_pool_new();
    for (guint i = 0; i < changes->len; i++) {
        const TaskChange *change = &g_array_index(changes, TaskChange, i);
        // A software recording has saved the generated code itself.
        if (!image->recording->software && jit_code_is_announced_by(change))
            read_jitdump(image, pool, change);
        else if (change->kind == TASK_MAP)
            read_map(image, pool, change);
        else if (change->kind == TASK_EXEC)
            read_exec(image, change);
        else if (change->kind == TASK_FORK)
            read_fork(image, pool, change);
        else if (change->kind == TASK_RENAME && change->pid == change->tid)
            process_of(image, change->pid)->comm = change->name;
    }
    range_pool_free(pool);
}

static void map_dynamic_kernel(Image *image)
{
    Binary *binary = catalog_add_dynamic_kernel(image->catalog);
    for (guint i = 0; binary && i < binary->dynamic_ranges->len; i++) {
        MappedBounds range = g_array_index(binary->dynamic_ranges, MappedBounds, i);
        Mapping mapping = {
            .start = range.start, .end = range.end, .binary = binary, .kind = MAPPING_IN_PLACE, .pid = NO_ID};
        address_space_map(image->common, NO_TIME, keep_mapping(image, mapping));
    }
}

// Maps a binary at its own addresses, in every process.
static void map_in_place(Image *image, Binary *binary)
{
    const Mapping *mapping = keep_mapping(image, (Mapping){.binary = binary, .kind = MAPPING_IN_PLACE});
    const GArray *code = binary->given ? binary->given->code : binary->code;
    for (guint i = 0; i < code->len; i++) {
        const Segment *it = &g_array_index(code, Segment, i);
        image->options =
            range_map_put(image->pool, image->options, it->address, it->address + it->size, mapping);
    }
    binary->info.is_mapped = true;
}

// Whether the file has fixed addresses, and anonymous memory lies at those of its code. That is all that is
// left if a process moved its whole code to huge pages before the recording began.
static bool lies_in_anonymous_memory(const Image *image, const ElfFile *file)
{
    const Section *text = elf_file_section(file, ".text");
    for (guint i = 0; text && file->type == ET_EXEC && i < image->mappings->len; i++) {
        const Mapping *mapping = image->mappings->pdata[i];
        if (mapping->binary->is_generated && mapping->start <= text->address && text->address < mapping->end)
            return true;
    }
    return false;
}

// Text and raw PT may have no mappings, so there a --binary that matches none lies at its own addresses.
static void map_unmatched_binaries(Image *image)
{
    catalog_add_unmapped(image->catalog);
    RecordingFormat format = image->recording->format;
    bool may_lack_mappings = format == FORMAT_PERF_SCRIPT || format == FORMAT_RAW;

    for (size_t id = 0; id < image_binary_count(image); id++) {
        Binary *binary = image_binary(image, (BinaryId)id);
        if (binary->given && !binary->mapping &&
            (may_lack_mappings || lies_in_anonymous_memory(image, binary->given)))
            map_in_place(image, binary);
    }
}

Image *image_new(const Recording *recording, const ImageOptions *options, GError **error)
{
    Catalog *catalog = catalog_new(recording, options, error);
    if (!catalog)
        return NULL;

    g_autoptr(Image) image = g_new(Image, 1);
    *image = (Image){
        .recording = recording,
        .catalog = catalog,
        .mappings = g_ptr_array_new_with_free_func(g_free),
        .processes = g_hash_table_new_full(NULL, NULL, NULL, process_free),
        .common = address_space_new(NO_TIME),
        .merged = process_new(),
        .unknown = process_new(),
        .jit_files = jit_files_gather(catalog),
        .pool = range_pool_new(),
    };

    g_mutex_init(&image->lock);
    address_space_set_merged(current_run(image->merged)->space);
    current_run(image->unknown);

    read_changes(image);
    map_dynamic_kernel(image);
    map_unmatched_binaries(image);
    for (char **memory = options->memories; memory && *memory; memory++) {
        Binary *binary = catalog_add_memory(catalog, *memory, error);
        if (!binary)
            return NULL;
        map_in_place(image, binary);
    }
    range_pool_keep(image->pool);
    return g_steal_pointer(&image);
}

void image_free(Image *image)
{
    if (!image)
        return;
    range_pool_free(image->pool);
    g_mutex_clear(&image->lock);
    process_free(image->unknown);
    process_free(image->merged);
    address_space_free(image->common);
    g_hash_table_unref(image->processes);
    g_hash_table_unref(image->jit_files);
    g_ptr_array_unref(image->mappings);
    catalog_free(image->catalog);
    g_free(image);
}

const Recording *image_recording(const Image *image)
{
    return image->recording;
}

const char *image_symfs(const Image *image)
{
    return image_binary(image, UNMAPPED_BINARY)->places->symfs;
}

size_t image_binary_count(const Image *image)
{
    return catalog_binaries(image->catalog)->len;
}

Binary *image_binary(const Image *image, BinaryId id)
{
    return catalog_binaries(image->catalog)->pdata[id];
}

void image_add_notes(const Image *image, Notes *notes)
{
    catalog_add_notes(image->catalog, notes);
}

// The last row that begins at or before `time`, or else the first.
static void *in_force(const GArray *rows, uint64_t time)
{
    void *row = sorted_floor(rows, time);
    return row ? row : rows->data;
}

static uint64_t end_of(const GArray *periods, const Period *period)
{
    return period + 1 < (const Period *)periods->data + periods->len ? period[1].since : END_OF_TIME;
}

// A memory map ends when a period of the process's own space, or of the common one, does.
static GArray *make_memory_maps(Image *image, const ProcessRun *run, uint64_t until)
{
    g_mutex_lock(&image->lock);
    const GArray *own_periods = address_space_periods(run->space, image->pool);
    const GArray *common_periods = address_space_periods(image->common, image->pool);
    g_mutex_unlock(&image->lock);

    GArray *memory_maps = g_array_new(false, false, sizeof(MemoryMap));
    MemoryMap memory_map = {
        .until = run->since, .layers[LAYER_OPTIONS] = image->options, .generation = run->generation};
    do {
        memory_map.since = memory_map.until;
        const Period *own = in_force(own_periods, memory_map.since),
                     *common = in_force(common_periods, memory_map.since);
        memory_map.layers[LAYER_OWN] = own->map;
        memory_map.layers[LAYER_COMMON] = common->map;
        memory_map.until = MIN(until, MIN(end_of(own_periods, own), end_of(common_periods, common)));
        g_array_append_val(memory_maps, memory_map);
    } while (memory_map.until < until);
    return memory_maps;
}

// Text seldom has fork lines, so there a process without mappings is taken for a child of the known ones.
static const Process *process_for(const Image *image, int32_t pid)
{
    if (pid == NO_ID)
        return image->merged;
    const Process *process = g_hash_table_lookup(image->processes, GINT_TO_POINTER(pid));
    if (process && process->runs->len)
        return process;

    const Recording *recording = image->recording;
    bool names_tasks = recording->samples_have_pid || recording->samples_have_tid;
    return recording->format == FORMAT_PERF_SCRIPT && names_tasks ? image->merged : image->unknown;
}

const MemoryMap *image_memory_map(Image *image, int32_t pid, uint64_t time)
{
    if (time == NO_TIME)
        time = END_OF_TIME;

    const GArray *runs = process_for(image, pid)->runs;
    ProcessRun *run = in_force(runs, time);
    if (g_once_init_enter(&run->has_memory_maps)) {
        bool is_last = run == &g_array_index(runs, ProcessRun, runs->len - 1);
        run->memory_maps = make_memory_maps(image, run, is_last ? END_OF_TIME : run[1].since);
        g_once_init_leave(&run->has_memory_maps, 1);
    }
    return in_force(run->memory_maps, time);
}

uint64_t memory_map_until(const MemoryMap *memory_map)
{
    return memory_map->until;
}

uint32_t memory_map_generation(const MemoryMap *memory_map)
{
    return memory_map->generation;
}

Region memory_map_region(const MemoryMap *memory_map, uint64_t address)
{
    Region hole = {.end = UINT64_MAX, .binary = UNMAPPED_BINARY};
    for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
        MappedRange range = range_map_find(memory_map->layers[layer], address);
        hole.start = MAX(hole.start, range.start);
        hole.end = MIN(hole.end, range.end);
        if (range.value && !address_space_is_ambiguous(range.value))
            return mapping_region(range.value, address, hole.start, hole.end);
    }
    return hole;
}

Place memory_map_place(const MemoryMap *memory_map, uint64_t address)
{
    Region region = memory_map_region(memory_map, address);
    return place_make(region.binary, address - region.bias);
}

Place image_function_entry(const Image *image, Place place)
{
    BinaryId id = place_binary(place);
    const Function *function = binary_function_at(image_binary(image, id), place_address(place));
    if (!function)
        return image_unknown_function(id);
    return place_make(id, function->entry == UNKNOWN_ENTRY ? function->start : function->entry);
}

const char *image_function_name(const Image *image, Place place)
{
    if (place_is_system_call(place))
        return system_call_label(system_call_at(place));
    Binary *binary = image_binary(image, place_binary(place));
    const Function *function = binary_function_at(binary, place_address(place));
    if (function)
        return binary_function_name(binary, function);

    const char *name = binary->info.name;
    if (*name == '[')
        return intern(name);
    g_autofree char *bracketed = g_strconcat("[", name, "]", NULL);
    return intern(bracketed);
}

const char *image_callee_name(const Image *image, Place callee)
{
    Binary *binary = image_binary(image, place_binary(callee));
    bool is_undescribed = binary->info.status == BINARY_FOUND && place_binary(callee) != UNMAPPED_BINARY &&
                          callee != image_unknown_function(binary->info.id) &&
                          !binary_function_at(binary, place_address(callee));
    if (is_undescribed)
        return binary_address_name(binary, place_address(callee));
    return image_function_name(image, callee);
}
