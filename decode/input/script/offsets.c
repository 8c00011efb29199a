#include "decode/input/script/offsets.h"

#include <limits.h>

struct FileOffsets {
    GHashTable *maps_by_path; // GArray of TaskChange, in the order of their lines
};

FileOffsets *file_offsets_new(const Recording *recording)
{
    FileOffsets *offsets = g_new(FileOffsets, 1);
    offsets->maps_by_path =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < recording->changes->len; i++) {
        const TaskChange *map = &g_array_index(recording->changes, TaskChange, i);
        if (map->kind != TASK_MAP || map->is_kernel)
            continue;

        GArray *maps = g_hash_table_lookup(offsets->maps_by_path, map->name);
        if (!maps) {
            maps = g_array_new(false, false, sizeof(TaskChange));
            g_hash_table_insert(offsets->maps_by_path, (void *)map->name, maps);
        }
        g_array_append_vals(maps, map, 1);
    }
    return offsets;
}

void file_offsets_free(FileOffsets *offsets)
{
    if (!offsets)
        return;
    g_hash_table_unref(offsets->maps_by_path);
    g_free(offsets);
}

// The mappings of the file that an address's label names, or NULL. A symbol's parameters are in brackets too,
// but only a path begins with a slash or a square bracket.
static const GArray *maps_of(const FileOffsets *offsets, Bytes label)
{
    Bytes symbol;
    if (!text_ends_with(label, ")") ||
        !(text_seek(&label, "(/", &symbol) || text_seek(&label, "([", &symbol)))
        return NULL;

    char path[PATH_MAX];
    size_t length = bytes_left(&label);
    if (length >= sizeof path)
        return NULL;
    label.at--;
    bytes_copy(&label, path, length);
    path[length] = '\0';

    char *offset = g_strrstr(path, "+0x"); // which the `dsoff` column adds
    if (offset && !g_hash_table_contains(offsets->maps_by_path, path))
        *offset = '\0';
    return g_hash_table_lookup(offsets->maps_by_path, path);
}

int file_offsets_vote(const FileOffsets *offsets, PrintedAddress printed)
{
    const GArray *maps = maps_of(offsets, printed.label);
    bool is_offset = false, is_address = false;
    for (size_t i = 0; maps && i < maps->len; i++) {
        const TaskChange *map = &g_array_index(maps, TaskChange, i);
        is_offset |= printed.number - map->file_offset < map->size;
        is_address |= printed.number - map->start < map->size;
    }
    return is_offset - is_address;
}

uint64_t file_offsets_resolve(const FileOffsets *offsets, PrintedAddress printed, int32_t pid, uint64_t time)
{
    // The process's own latest mapping decides. Without one, all other processes' mappings must agree.
    const GArray *maps = maps_of(offsets, printed.label);
    uint64_t found = printed.number;
    bool has_found = false, all_agree = true;
    for (size_t i = maps ? maps->len : 0; i-- > 0;) {
        const TaskChange *map = &g_array_index(maps, TaskChange, i);
        if (printed.number - map->file_offset >= map->size || map->time > time)
            continue;

        uint64_t address = map->start + (printed.number - map->file_offset);
        if (map->pid == pid)
            return address;
        all_agree &= !has_found || address == found;
        has_found = true;
        found = address;
    }
    return all_agree ? found : printed.number;
}
