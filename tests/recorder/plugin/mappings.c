#include "tests/recorder/plugin/mappings.h"

#include "tests/recorder/plugin/writer.h"

#include <err.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>

#define MOST_MAPPINGS 256
#define PAGE_MASK UINT64_C(0xfff)

typedef struct {
    uint64_t start, end;
    uint32_t id; // 0 for a free place
} Place;

static Place places[MOST_MAPPINGS];
static GMutex lock;

// qemu takes the execute bit away, so the line may span the file's read-only data as well.
static LogMapping read_maps_line(uint64_t address, Place *place)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/self/maps", &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        LogMapping mapping = {.address = address};
        if (sscanf(*line, "%lx-%lx %*s %lx %*s %*s %999[^\n]", &place->start, &place->end,
                   &mapping.file_offset, mapping.path) >= 3 &&
            place->start <= address && address < place->end) {
            mapping.file_offset += address - place->start;
            return mapping;
        }
    }
    errx(1, "nothing is mapped at %lx", address);
}

static void add(uint64_t address, bool is_program)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    uint32_t index = 0;
    while (places[index].id)
        if (++index == MOST_MAPPINGS)
            errx(1, "too many mappings");
    LogMapping mapping = read_maps_line(address, &places[index]);
    mapping.is_program = is_program;
    mapping.place = index;
    if (is_program)
        writer_add_event(EVENT_EXEC, 0, strrchr(mapping.path, '/') + 1);
    places[index].id = writer_add_mapping(&mapping);
    writer_add_event(EVENT_MAP, places[index].id, NULL);
}

void mappings_start(uint64_t program_code, uint64_t entry)
{
    add(program_code, true);
    if (!mappings_find(entry))
        add(entry, false);
}

void mappings_add(uint64_t address)
{
    add(address, false);
}

void mappings_remove(uint64_t start, uint64_t size)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (size_t i = 0; i < MOST_MAPPINGS; i++)
        if (start <= places[i].start && places[i].end <= start + ((size + PAGE_MASK) & ~PAGE_MASK))
            places[i].id = 0;
}

uint32_t mappings_find(uint64_t address)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (size_t i = 0; i < MOST_MAPPINGS; i++)
        if (places[i].id && places[i].start <= address && address < places[i].end)
            return places[i].id;
    return 0;
}
