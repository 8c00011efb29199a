// A hash table from an id, such as a tid or a CPU number, to an index into an array.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_INDEX UINT32_MAX

enum {
    INDEX_MAP_RECENT = 256
};

typedef struct {
    GHashTable *indexes;
    // What was set last for each remainder of the id. Millions of switch records ask for the same few ids.
    struct {
        int64_t id;
        uint32_t index;
        bool is_set;
    } recent[INDEX_MAP_RECENT];
} IndexMap;

static inline IndexMap *index_map_new(void)
{
    IndexMap *map = g_new0(IndexMap, 1);
    map->indexes = g_hash_table_new(NULL, NULL);
    return map;
}

static inline void index_map_free(IndexMap *map)
{
    g_hash_table_unref(map->indexes);
    g_free(map);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IndexMap, index_map_free)

static inline bool index_map_is_empty(const IndexMap *map)
{
    return g_hash_table_size(map->indexes) == 0;
}

// NO_INDEX if the id is not in the map.
static inline uint32_t index_map_find(const IndexMap *map, int64_t id)
{
    size_t slot = (uint64_t)id % INDEX_MAP_RECENT;
    if (!map->recent[slot].is_set)
        return NO_INDEX;
    if (map->recent[slot].id == id)
        return map->recent[slot].index;

    void *index;
    if (!g_hash_table_lookup_extended(map->indexes, GSIZE_TO_POINTER(id), NULL, &index))
        return NO_INDEX;
    return GPOINTER_TO_UINT(index);
}

static inline void index_map_set(IndexMap *map, int64_t id, uint32_t index)
{
    size_t slot = (uint64_t)id % INDEX_MAP_RECENT;
    map->recent[slot].id = id;
    map->recent[slot].index = index;
    map->recent[slot].is_set = true;
    g_hash_table_insert(map->indexes, GSIZE_TO_POINTER(id), GUINT_TO_POINTER(index));
}
