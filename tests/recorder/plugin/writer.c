#include "tests/recorder/plugin/writer.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define GROWTH_BYTES ((size_t)1 << 16)

typedef struct {
    LogHeader *header;
    size_t size;
    uint64_t slot;
} ThreadLog;

RunCounters *run_counters;
static char *run_folder;
static _Thread_local ThreadLog thread_log;

// No descriptor stays open, since the program would share it.
static int open_in_run(const char *name)
{
    g_autofree char *path = g_build_filename(run_folder, name, NULL);
    int file = open(path, O_RDWR | O_CREAT, 0644);
    if (file < 0)
        err(1, "%s", path);
    return file;
}

// Makes the file at least `*size` bytes long. After an exec it may be longer already.
static void *map_file(const char *name, size_t *size)
{
    int file = open_in_run(name);
    *size = MAX(*size, (size_t)lseek(file, 0, SEEK_END));
    void *bytes = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (bytes == MAP_FAILED || ftruncate(file, (off_t)*size) != 0)
        err(1, "%s", name);
    close(file);
    return bytes;
}

static uint32_t add_rows(const char *name, _Atomic uint32_t *total, const void *rows, size_t count,
                         size_t size)
{
    uint32_t first = atomic_fetch_add(total, (uint32_t)count) + 1;
    int file = open_in_run(name);
    if (pwrite(file, rows, count * size, (off_t)(first * size)) != (ssize_t)(count * size))
        err(1, "%s", name);
    close(file);
    return first;
}

static char *thread_file_name(void)
{
    return g_strdup_printf("thread-%d", gettid());
}

void writer_open(const char *folder)
{
    run_folder = g_strdup(folder);
    run_counters = map_file("counters", &(size_t){sizeof *run_counters});
    g_autofree char *name = thread_file_name();
    g_autofree char *link = g_build_filename(folder, "first-thread", NULL);
    if (symlink(name, link) != 0 && errno != EEXIST)
        err(1, "%s", link);
}

uint32_t writer_add_instructions(const LogInstruction *instructions, size_t count)
{
    return add_rows("instructions", &run_counters->instructions, instructions, count, sizeof *instructions);
}

uint32_t writer_add_mapping(const LogMapping *mapping)
{
    return add_rows("mappings", &run_counters->mappings, mapping, 1, sizeof *mapping);
}

static void grow(void)
{
    g_autofree char *name = thread_file_name();
    if (thread_log.header)
        munmap(thread_log.header, thread_log.size);
    thread_log.size += thread_log.size / 2 + GROWTH_BYTES;
    thread_log.header = map_file(name, &thread_log.size);
}

// The words count only once they are all there, as the process may die at any moment.
static inline void append(uint32_t word, const void *payload, size_t size)
{
    while (!thread_log.header ||
           sizeof(LogHeader) + (thread_log.header->words + 1) * sizeof word + size > thread_log.size)
        grow();
    uint32_t *end = (uint32_t *)(thread_log.header + 1) + thread_log.header->words;
    end[0] = word;
    memcpy(end + 1, payload, size);
    thread_log.header->pending = 0;
    thread_log.header->words += 1 + size / sizeof word;
}

void writer_leave_parent(void)
{
    thread_log = (ThreadLog){0};
}

void writer_begin_instruction(uint32_t id)
{
    if (!thread_log.header)
        grow();
    thread_log.header->pending = id;
}

void writer_note_slot(uint64_t address)
{
    if (!thread_log.slot)
        thread_log.slot = address;
}

void writer_end_block(bool finished)
{
    if (!thread_log.header || !thread_log.header->pending)
        return;
    uint32_t id = thread_log.header->pending;
    if (finished && thread_log.slot)
        append(id | WORD_SLOT, &thread_log.slot, sizeof thread_log.slot);
    else
        append(finished ? id : id | WORD_UNFINISHED, "", 0);
    thread_log.slot = 0;
}

void writer_add_event(LogEventKind kind, uint64_t value, const char *name)
{
    LogEvent event = {.kind = kind, .value = value};
    g_strlcpy(event.name, name ? name : "", sizeof event.name);
    append(WORD_EVENT, &event, sizeof event);
}
