// A hash table from an id, such as a tid or a CPU number, to an index into an array.
#pragma once

#include <glib.h>
#include <stdint.h>

#define NO_INDEX UINT32_MAX

typedef GHashTable IndexMap;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IndexMap, g_hash_table_unref)

static inline IndexMap *index_map_new(void)
{
    return g_hash_table_new(NULL, NULL);
}

// NO_INDEX if the id is not in the map.
static inline uint32_t index_map_find(IndexMap *map, int64_t id)
{
    void *index;
    if (!g_hash_table_lookup_extended(map, GSIZE_TO_POINTER(id), NULL, &index))
        return NO_INDEX;
    return GPOINTER_TO_UINT(index);
}

static inline void index_map_set(IndexMap *map, int64_t id, uint32_t index)
{
    g_hash_table_insert(map, GSIZE_TO_POINTER(id), GUINT_TO_POINTER(index));
}
