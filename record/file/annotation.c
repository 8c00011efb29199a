#include "record/file/annotation.h"

#include <linux/perf_event.h>

enum {
    RECORD_EVENT_TYPE = 65, // perf has skipped this type since 2013, and refuses types that it does not know
    MOST_PAYLOAD = 32 << 10,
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

typedef struct {
    char magic[8];
    uint16_t kind;
    uint16_t size; // of the payload, without its padding
    int32_t task;  // the pid or tid that it is about, or 0
} AnnotationHeader;

// A long payload goes on in further records of the same kind and task.
static void annotate(PerfFile *file, AnnotationKind kind, int32_t task, const void *payload, size_t size)
{
    for (size_t done = 0; done < size; done += MOST_PAYLOAD) {
        struct iovec part = {(char *)payload + done, MIN(size - done, MOST_PAYLOAD)};
        AnnotationHeader header = {
            .magic = "ptview", .kind = (uint16_t)kind, .size = (uint16_t)part.iov_len, .task = task};
        struct iovec parts[] = {PART(header), part};
        perf_file_add(file, RECORD_EVENT_TYPE, 0, parts, G_N_ELEMENTS(parts));
    }
}

void annotate_settings(PerfFile *file, const RecordingSettings *settings)
{
    annotate(file, ANNOTATION_SETTINGS, 0, settings, sizeof *settings);
}

void annotate_pauses(PerfFile *file, int32_t tid, const GArray *pauses)
{
    g_autofree PauseRecord *times = g_new(PauseRecord, pauses->len);
    for (guint i = 0; i < pauses->len; i++) {
        PauseRecord pause = g_array_index(pauses, PauseRecord, i);
        times[i] = (PauseRecord){tsc_time(file->scale, pause.start), tsc_time(file->scale, pause.end)};
    }
    annotate(file, ANNOTATION_PAUSES, tid, times, pauses->len * sizeof *times);
}

void annotate_stack_loads(PerfFile *file, int32_t tid, const GArray *loads)
{
    StackLoadRecord part[MOST_PAYLOAD / sizeof(StackLoadRecord)]; // so that no load lies across two records
    for (guint first = 0; first < loads->len; first += G_N_ELEMENTS(part)) {
        size_t count = MIN(loads->len - first, G_N_ELEMENTS(part));
        for (size_t i = 0; i < count; i++) {
            part[i] = g_array_index(loads, StackLoadRecord, first + i);
            part[i].time = tsc_time(file->scale, part[i].time);
        }
        annotate(file, ANNOTATION_STACK_LOADS, tid, part, count * sizeof *part);
    }
}

void annotate_drop(PerfFile *file, DropCause cause)
{
    uint32_t payload = cause;
    annotate(file, ANNOTATION_DROP, 0, &payload, sizeof payload);
}

void annotate_hole(PerfFile *file, int32_t tid, HoleRecord hole)
{
    HoleRecord times = {.start = tsc_time(file->scale, hole.start), .end = tsc_time(file->scale, hole.end)};
    annotate(file, ANNOTATION_HOLE, tid, &times, sizeof times);
}

void annotate_fatal_signal(PerfFile *file, int32_t tid, const FatalSignalRecord *fatal)
{
    annotate(file, ANNOTATION_FATAL_SIGNAL, tid, fatal, sizeof *fatal);
}

void annotate_end(PerfFile *file, uint64_t tsc)
{
    uint64_t time = tsc_time(file->scale, tsc);
    annotate(file, ANNOTATION_END, 0, &time, sizeof time);
}

void annotate_vdso(PerfFile *file, const void *image, size_t size)
{
    annotate(file, ANNOTATION_VDSO, 0, image, size);
}

void annotate_names(PerfFile *file, int32_t pid, const char *text, size_t size)
{
    annotate(file, ANNOTATION_NAMES, pid, text, size);
}

uint64_t annotate_code(PerfFile *file, const void *code, size_t size)
{
    g_assert(size <= MOST_PAYLOAD);
    uint64_t offset = file->size + sizeof(struct perf_event_header) + sizeof(AnnotationHeader);
    annotate(file, ANNOTATION_CODE, 0, code, size);
    return offset;
}

void annotate_copy(PerfFile *file, const char *path)
{
    annotate(file, ANNOTATION_COPY, 0, path, strlen(path));
}
