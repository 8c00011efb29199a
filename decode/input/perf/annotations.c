#include "decode/input/perf/annotations.h"

#include <signal.h>

enum {
    NEWEST_VERSION = 1
};

typedef enum {
    ANNOTATION_SETTINGS = 1,
    ANNOTATION_PAUSES,
    ANNOTATION_DROP,
    ANNOTATION_VDSO,
    ANNOTATION_NAMES,
    ANNOTATION_CODE,
    ANNOTATION_COPY,
    ANNOTATION_STACK_LOADS,
    ANNOTATION_HOLE,
    ANNOTATION_FATAL_SIGNAL,
    ANNOTATION_END,
} AnnotationKind;

typedef enum {
    DROPPED_BY_LAST = 1,
    DROPPED_BY_MAX_SIZE,
} DropCause;

static const char MAGIC[8] = "ptview";

static bool read_settings(PerfReader *reader, Bytes payload)
{
    uint32_t version = bytes_u32(&payload);
    reader->software_version = MAX(reader->software_version, version);
    if (reader->recording->software)
        return false;

    SoftwareFacts *facts = reader->recording->software = software_facts_new();
    facts->clock_step = bytes_u32(&payload);
    facts->times_calls = bytes_u8(&payload);
    facts->knows_switches = bytes_u8(&payload);
    return !payload.failed;
}

static bool read_stack_loads(SoftwareFacts *facts, int32_t tid, Bytes payload)
{
    bool is_whole = true;
    while (bytes_left(&payload) > 0) {
        StackLoad load = {.time = bytes_u64(&payload)};
        load.from = bytes_u64(&payload);
        load.to = bytes_u64(&payload);
        is_whole &= !payload.failed && software_add_stack_load(facts, tid, load);
    }
    return is_whole;
}

static bool read_drop(Recording *recording, Bytes payload)
{
    uint32_t cause = bytes_u32(&payload);
    recording->software->lacks_start |= cause == DROPPED_BY_LAST;
    if (cause == DROPPED_BY_MAX_SIZE)
        notes_remark(recording->notes,
                     "the middle of the run is missing, as the trace outgrew the --max-size "
                     "of `ptview record`");
    return !payload.failed;
}

static bool read_hole(SoftwareFacts *facts, int32_t tid, Bytes payload)
{
    DroppedStretch stretch = {.start = bytes_u64(&payload), .tid = tid};
    stretch.end = bytes_u64(&payload);
    if (!payload.failed)
        g_array_append_val(facts->dropped, stretch);
    return !payload.failed;
}

static bool read_fatal_signal(SoftwareFacts *facts, int32_t tid, Bytes payload)
{
    FatalSignal fatal = {.number = bytes_i32(&payload)};
    int32_t code = bytes_i32(&payload);
    fatal.address = bytes_u64(&payload);
    fatal.is_fault = code > 0;

    // The kernel gives no address for a general protection fault, and for other signals the instruction's.
    fatal.has_address =
        fatal.is_fault && code != SI_KERNEL && (fatal.number == SIGSEGV || fatal.number == SIGBUS);
    if (!payload.failed)
        g_hash_table_insert(facts->fatal_signals, GINT_TO_POINTER(tid), g_memdup2(&fatal, sizeof fatal));
    return !payload.failed;
}

static void read_names(SoftwareFacts *facts, int32_t pid, Bytes payload)
{
    GString *text = g_hash_table_lookup(facts->names, GINT_TO_POINTER(pid));
    if (!text)
        g_hash_table_insert(facts->names, GINT_TO_POINTER(pid), text = g_string_new(NULL));
    g_string_append_len(text, (const char *)payload.at, (gssize)bytes_left(&payload));
}

static void keep_for_next_mapping(PerfReader *reader, AnnotationKind kind, Bytes payload)
{
    MappingAnnotation annotation = {.change = reader->recording->changes->len};
    if (kind == ANNOTATION_CODE)
        annotation.code = payload;
    else
        annotation.copy = storage_text(reader->recording, payload);
    g_array_append_val(reader->mapping_annotations, annotation);
}

bool perf_annotations_read(PerfReader *reader, Bytes body)
{
    const uint8_t *magic = bytes_take(&body, sizeof MAGIC);
    if (!magic || memcmp(magic, MAGIC, sizeof MAGIC) != 0)
        return true;

    AnnotationKind kind = bytes_u16(&body);
    uint16_t size = bytes_u16(&body);
    int32_t task = bytes_i32(&body);
    Bytes payload = bytes_cut(&body, size);
    SoftwareFacts *facts = reader->recording->software;
    if (body.failed || (!facts && kind != ANNOTATION_SETTINGS))
        return false;

    switch (kind) {
    case ANNOTATION_SETTINGS:
        return read_settings(reader, payload);
    case ANNOTATION_PAUSES:
        return software_add_pauses(facts, task, payload);
    case ANNOTATION_STACK_LOADS:
        return read_stack_loads(facts, task, payload);
    case ANNOTATION_DROP:
        return read_drop(reader->recording, payload);
    case ANNOTATION_HOLE:
        return read_hole(facts, task, payload);
    case ANNOTATION_FATAL_SIGNAL:
        return read_fatal_signal(facts, task, payload);
    case ANNOTATION_END:
        storage_saw_time(reader->recording, bytes_u64(&payload));
        return !payload.failed;
    case ANNOTATION_VDSO:
        g_byte_array_append(facts->vdso, payload.at, size);
        break;
    case ANNOTATION_NAMES:
        read_names(facts, task, payload);
        break;
    case ANNOTATION_CODE:
    case ANNOTATION_COPY:
        keep_for_next_mapping(reader, kind, payload);
        break;
    }
    return true;
}

// The last annotation of a file that was cut short may have no mapping.
static void annotate_mapping(GArray *changes, const MappingAnnotation *annotation)
{
    if (annotation->change == changes->len)
        return;
    TaskChange *map = &g_array_index(changes, TaskChange, annotation->change);
    if (map->kind != TASK_MAP || map->is_kernel)
        return;

    size_t saved = bytes_left(&annotation->code);
    if (annotation->copy) {
        map->copy = annotation->copy;
    } else if (map->size > 0 && saved >= map->size && map->start + saved > map->start) {
        map->saved_code = annotation->code.at;
        map->saved_overhang = (uint8_t)MIN(saved - map->size, UINT8_MAX);
    }
}

bool perf_annotations_finish(PerfReader *reader, GError **error)
{
    Recording *recording = reader->recording;
    if (reader->software_version > NEWEST_VERSION)
        return error_fail(
            error, "%s: version %u of the recording format needs a newer ptview; this one reads version %d",
            recording->path, reader->software_version, NEWEST_VERSION);

    for (guint i = 0; i < reader->mapping_annotations->len; i++)
        annotate_mapping(recording->changes,
                         &g_array_index(reader->mapping_annotations, MappingAnnotation, i));

    // Estimated switches name CPUs only because perf demands it.
    if (recording->software && !recording->software->knows_switches)
        for (guint i = 0; i < recording->switches->len; i++)
            g_array_index(recording->switches, Switch, i).cpu = NO_ID;
    return true;
}
