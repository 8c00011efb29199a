#include "record/runtime/cache/code_map.h"

#include "record/runtime/cache/units.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/trace/writer.h"

#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    MAX_AREAS = 1 << 17, // twice the mappings that Linux allows by default
    MAX_TRIGGERS = 256,
};

typedef struct {
    uint64_t start, end;
    CodeKind kind;
} Area;

// Sorted and disjoint. Neighbours of one kind are merged.
static Area areas[MAX_AREAS];
static size_t area_count;

static uint64_t triggers[MAX_TRIGGERS];
static size_t trigger_count;

// The index of the first area that ends after `address`.
static size_t first_after(uint64_t address)
{
    size_t low = 0, high = area_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (areas[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

CodeKind code_map_find(uint64_t pc, size_t *size)
{
    CodeKind kind = CODE_NONE;
    uint64_t end = pc;
    for (size_t i = first_after(pc); i < area_count && areas[i].start <= end && end - pc < *size; i++) {
        end = areas[i].end;
        if (areas[i].kind > kind)
            kind = areas[i].kind;
    }

    if (end - pc < *size)
        *size = end - pc;
    return kind;
}

bool code_map_overlaps(uint64_t start, uint64_t end)
{
    size_t i = first_after(start);
    return i < area_count && areas[i].start < end;
}

static void append_area(Area *list, size_t *count, Area area)
{
    if (area.start >= area.end || area.kind == CODE_NONE)
        return;

    if (*count > 0 && list[*count - 1].end == area.start && list[*count - 1].kind == area.kind)
        list[*count - 1].end = area.end;
    else
        list[(*count)++] = area;
}

static void set_kind(uint64_t start, uint64_t end, CodeKind kind)
{
    // Areas that overlap or touch the range give way to at most three.
    size_t first = first_after(start ? start - 1 : 0), last = first;
    while (last < area_count && areas[last].start <= end)
        last++;

    Area parts[3];
    size_t count = 0;
    if (last > first)
        append_area(parts, &count, (Area){areas[first].start, start, areas[first].kind});
    append_area(parts, &count, (Area){start, end, kind});
    if (last > first)
        append_area(parts, &count, (Area){end, areas[last - 1].end, areas[last - 1].kind});

    if (area_count + count > MAX_AREAS)
        fail("the program has too many executable mappings");
    memmove(&areas[first + count], &areas[last], (area_count - last) * sizeof(Area));
    memcpy(&areas[first], parts, count * sizeof(Area));
    area_count += count - (last - first);
}

static void forget_triggers_in(uint64_t start, uint64_t end)
{
    for (size_t i = trigger_count; i-- > 0;)
        if (triggers[i] >= start && triggers[i] < end)
            triggers[i] = triggers[--trigger_count];
}

void code_map_replace(uint64_t start, uint64_t end, CodeKind kind)
{
    // Units outlive the right to execute their source, so any new code must clear the way.
    if (kind != CODE_NONE || code_map_overlaps(start, end))
        units_kill(current_cache, start, end);
    forget_triggers_in(start, end);
    set_kind(start, end, kind);
}

void code_map_protect(uint64_t start, uint64_t end, int protection)
{
    CodeKind new_kind = protection & PROT_EXEC ? CODE_GENERATED : CODE_NONE;
    while (start < end) {
        // One area, or one hole between areas, at a time.
        size_t i = first_after(start);
        Area part = {start, end, CODE_NONE};
        if (i < area_count && areas[i].start <= start)
            part = (Area){start, areas[i].end < end ? areas[i].end : end, areas[i].kind};
        else if (i < area_count && areas[i].start < end)
            part.end = areas[i].start;
        start = part.end;

        if (part.kind == CODE_FILE && new_kind != CODE_NONE && !(protection & PROT_WRITE))
            continue;
        // Many JITs switch their code between writable and executable all the time, and change little of it.
        if (part.kind == CODE_FILE)
            units_kill(current_cache, part.start, part.end);
        else if (part.kind == CODE_GENERATED && new_kind == CODE_NONE)
            units_unlink(current_cache, part.start, part.end);
        set_kind(part.start, part.end, new_kind);
    }
}

// Under the lock, so that no thread translates the new code before its triggers are known.
static void wait_for_triggers(Thread *thread)
{
    if (!recorder_wait_for_answer(thread))
        return;

    const SharedThread *entry = thread->trace.shared;
    for (uint32_t i = 0; i < entry->trigger_count && trigger_count < MAX_TRIGGERS; i++)
        triggers[trigger_count++] = entry->triggers[i];
}

// The program may rewrite or delete the file as soon as it runs on. Its other threads need not wait.
static void wait_until_taken(Thread *thread, const FileStamp *stamp, const char *path)
{
    uint64_t key = file_stamp_key(stamp, path);
    if (*shared_taken_file(shared, key) == key)
        return;

    lock_release(&runtime_lock);
    recorder_wait_for_answer(thread);
    lock_take(&runtime_lock);
}

static void announce(Thread *thread, Message message, const char *path)
{
    trace_pause(thread);
    recorder_send_text(thread, message, path);
    if (!thread->trace.shared)
        return;

    if (shared->has_trigger)
        wait_for_triggers(thread);
    else if (message.map.stamp.size > 0) // the vdso is no file
        wait_until_taken(thread, &message.map.stamp, path);
}

void code_map_add_file(Thread *thread, uint64_t start, uint64_t end, int protection, int fd, uint64_t offset)
{
    char path[PATH_MAX];
    struct stat status = {0};
    bool has_name = KERNEL(SYS_fstat, fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0 &&
                    kernel_path_of(fd, path);

    code_map_replace(start, end, has_name && !(protection & PROT_WRITE) ? CODE_FILE : CODE_GENERATED);
    if (has_name) {
        Message message = {.kind = MESSAGE_MAP,
                           .map = {start, end - start, offset, file_stamp_of(&status), fd}};
        announce(thread, message, path);
    }
}

void code_map_add_vdso(Thread *thread, uint64_t start, uint64_t end)
{
    code_map_replace(start, end, CODE_FILE);
    announce(thread, (Message){.kind = MESSAGE_MAP, .map = {.start = start, .size = end - start}}, "[vdso]");
}

uint64_t code_map_next_trigger(uint64_t pc)
{
    uint64_t next = UINT64_MAX;
    for (size_t i = 0; i < trigger_count; i++)
        if (triggers[i] >= pc && triggers[i] < next)
            next = triggers[i];
    return next;
}

void code_map_forget_triggers(void)
{
    for (size_t i = 0; i < trigger_count; i++)
        units_kill(current_cache, triggers[i] - 1, triggers[i] + 1);
    trigger_count = 0;
}
