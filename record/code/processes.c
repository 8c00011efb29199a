#include "record/code/processes.h"

#include "record/code/code_space.h"
#include "record/file/annotation.h"

#include <sys/stat.h>

typedef struct {
    unsigned threads;
    CodeSpace *space;
} Process;

struct Processes {
    PerfFile *file;
    char *file_path; // absolute
    MappedFiles *files;
    Shared *shared;
    Observer *observer;
    time_t start;

    GHashTable *by_pid; // Process
    GHashTable *warnings;
    uint32_t count;
    bool has_trigger;
};

static void process_free(void *data)
{
    Process *process = data;
    code_space_free(process->space);
    g_free(process);
}

Processes *processes_new(PerfFile *file, MappedFiles *files, Shared *shared, const RecordOptions *options,
                         Observer *observer)
{
    Processes *processes = g_new(Processes, 1);
    *processes = (Processes){
        .file = file,
        .file_path = g_canonicalize_filename(options->output, NULL),
        .files = files,
        .shared = shared,
        .observer = observer,
        .start = time(NULL),
        .by_pid = g_hash_table_new_full(NULL, NULL, NULL, process_free),
        .warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return processes;
}

void processes_free(Processes *processes)
{
    g_hash_table_unref(processes->warnings);
    g_hash_table_unref(processes->by_pid);
    g_free(processes->file_path);
    g_free(processes);
}

static Process *process_of(const Processes *processes, int32_t pid)
{
    return g_hash_table_lookup(processes->by_pid, GINT_TO_POINTER(pid));
}

void processes_add_thread(Processes *processes, int32_t pid)
{
    Process *process = process_of(processes, pid);
    if (!process) {
        process = g_new(Process, 1);
        *process = (Process){.space = code_space_new(NULL)};
        g_hash_table_insert(processes->by_pid, GINT_TO_POINTER(pid), process);
        processes->count++;
    }
    process->threads++;
}

// Some JITs write the file only as they exit. One from before the recording is another process's.
static void save_names(const Processes *processes, int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", pid);
    g_autofree char *text = NULL;
    size_t size = 0;
    struct stat file;
    if (stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_mtime >= processes->start &&
        g_file_get_contents(path, &text, &size, NULL))
        annotate_names(processes->file, pid, text, size);
}

void processes_remove_thread(Processes *processes, int32_t pid)
{
    Process *process = process_of(processes, pid);
    if (--process->threads > 0)
        return;
    if (code_space_has_generated_code(process->space))
        save_names(processes, pid);
    g_hash_table_remove(processes->by_pid, GINT_TO_POINTER(pid));
}

static void replace_space(Process *process, const Process *parent)
{
    code_space_free(process->space);
    process->space = code_space_new(parent ? parent->space : NULL);
}

static void take_fork(Processes *processes, RecordOrigin origin, const Message *message)
{
    sideband_fork(processes->file, origin, message->fork.parent_pid, message->fork.parent_tid);
    if (message->fork.parent_pid != origin.pid)
        replace_space(process_of(processes, origin.pid), process_of(processes, message->fork.parent_pid));
}

static void answer_with_triggers(Processes *processes, const GArray *offsets, const CodeMapping *mapping,
                                 SharedThread *thread)
{
    uint32_t count = 0;
    for (guint i = 0; offsets && i < offsets->len && count < SHARED_MAX_TRIGGERS; i++) {
        uint64_t distance = g_array_index(offsets, uint64_t, i) - mapping->offset;
        if (distance < mapping->size)
            thread->triggers[count++] = mapping->start + distance;
    }
    thread->trigger_count = count;
    processes->has_trigger |= count > 0;
}

static const MappedFile *take_file(Processes *processes, int32_t tid, const Message *message)
{
    FileReport report = {
        .path = (const char *)(message + 1),
        .stamp = message->map.stamp,
        .tid = tid,
        .descriptor = message->map.descriptor,
    };
    const MappedFile *file = mapped_files_add(processes->files, &report);
    if (file->is_settled) {
        uint64_t key = file_stamp_key(&report.stamp, report.path);
        *shared_taken_file(processes->shared, key) = key;
    }
    return file;
}

static void take_map(Processes *processes, RecordOrigin origin, const Message *message, SharedThread *thread)
{
    const MappedFile *file = take_file(processes, origin.tid, message);
    CodeMapping mapping = {
        .start = message->map.start,
        .size = message->map.size,
        .offset = message->map.offset,
        .path = file->path,
        .build_id = file->build_id,
    };
    if (file->copy && !file->build_id.size) // nobody could find the copy otherwise
        annotate_copy(processes->file, file->copy);
    sideband_map(processes->file, origin, &mapping);

    if (file->copy) // the path may hold another version by the time that the space reads it
        mapping.path = file->copy;
    code_space_map(process_of(processes, origin.pid)->space, &mapping);
    answer_with_triggers(processes, file->triggers, &mapping, thread);
}

// The code lies in the recording itself, so the mapping names that. perf then needs nothing else.
static bool take_code(Processes *processes, RecordOrigin origin, const Message *message)
{
    const uint8_t *code = (const uint8_t *)(message + 1);
    size_t size = MIN(message->map.size, message->size - sizeof *message);
    CodeSpace *space = process_of(processes, origin.pid)->space;
    if (!code_space_put(space, message->map.start, code, size))
        return false;

    // The piece may end within an instruction that was saved before, and still runs.
    enum {
        MOST_OVERHANG = 14
    };
    g_autofree uint8_t *saved = g_malloc(size + MOST_OVERHANG);
    memcpy(saved, code, size);
    size_t overhang = code_space_get(space, message->map.start + size, saved + size, MOST_OVERHANG);

    CodeMapping mapping = {
        .start = message->map.start,
        .size = size,
        .offset = annotate_code(processes->file, saved, size + overhang),
        .path = processes->file_path,
    };
    sideband_map(processes->file, origin, &mapping);
    return true;
}

static const char *untraced_reason(UntracedReason reason)
{
    switch (reason) {
    case UNTRACED_PRIVILEGED:
        return "it gains privileges (setuid, setgid or capabilities)";
    case UNTRACED_FOREIGN:
        return "it is no x86-64 program";
    case UNTRACED_UNREADABLE:
        return "it cannot be read";
    case UNTRACED_OUT_OF_REACH:
        return "it runs under another user, root or namespace";
    case UNTRACED_DEBUGGED:
        return "a debugger or tracer has started it";
    case UNTRACED_LIMITED:
        return "the limit on its memory (ulimit -v or -d) leaves no room for the translator";
    case UNTRACED_INSTRUCTION:
        return "it uses a tight sandbox, gs, far branches, single-stepping or executable data";
    }
    return "the translator cannot follow it";
}

static void warn_of_untraced(Processes *processes, const char *program, UntracedReason reason)
{
    char *warning = g_strdup_printf("%s runs unrecorded: %s", program, untraced_reason(reason));
    if (g_hash_table_add(processes->warnings, warning))
        processes->observer->warn(warning);
}

bool processes_take(Processes *processes, RecordOrigin origin, const Message *message, SharedThread *thread)
{
    const char *text = (const char *)(message + 1);
    switch ((MessageKind)message->kind) {
    case MESSAGE_FORK:
        take_fork(processes, origin, message);
        break;
    case MESSAGE_EXEC:
        replace_space(process_of(processes, origin.pid), NULL);
        sideband_comm(processes->file, origin, text, true);
        break;
    case MESSAGE_COMM:
        origin.tid = message->named_tid;
        sideband_comm(processes->file, origin, text, false);
        break;
    case MESSAGE_MAP:
        take_map(processes, origin, message, thread);
        break;
    case MESSAGE_CODE:
        return take_code(processes, origin, message);
    case MESSAGE_UNTRACED:
        warn_of_untraced(processes, text, message->untraced);
        break;
    case MESSAGE_EXIT:
        break; // the record must follow the thread's last trace
    }
    return false;
}

uint32_t processes_count(const Processes *processes)
{
    return processes->count;
}

bool processes_have_trigger(const Processes *processes)
{
    return processes->has_trigger;
}
