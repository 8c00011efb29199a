#include "decode/range_map.h"

#include <glib.h>

#define NODES_PER_CHUNK 256
#define RANDOM_MULTIPLIER UINT64_C(6364136223846793005) // Knuth's, for a 64-bit congruential generator

// A treap: a search tree by address that random priorities keep balanced. Nodes of an older version than the
// pool's belong to kept maps, and are copied before they are changed.
struct RangeMap {
    MappedRange range;
    RangeMap *left, *right;
    uint32_t priority, version;
};

struct RangePool {
    GPtrArray *chunks;    // each an array of NODES_PER_CHUNK nodes
    RangeMap *next, *end; // the unused nodes of the last chunk
    uint64_t random;
    uint32_t version;
};

RangePool *range_pool_new(void)
{
    RangePool *pool = g_new0(RangePool, 1);
    pool->chunks = g_ptr_array_new_with_free_func(g_free);
    return pool;
}

void range_pool_free(RangePool *pool)
{
    if (!pool)
        return;
    g_ptr_array_unref(pool->chunks);
    g_free(pool);
}

void range_pool_keep(RangePool *pool)
{
    pool->version++;
}

static RangeMap *node_new(RangePool *pool, const RangeMap *model)
{
    if (pool->next == pool->end) {
        pool->next = g_new(RangeMap, NODES_PER_CHUNK);
        pool->end = pool->next + NODES_PER_CHUNK;
        g_ptr_array_add(pool->chunks, pool->next);
    }

    *pool->next = *model;
    pool->next->version = pool->version;
    return pool->next++;
}

static RangeMap *writable(RangePool *pool, RangeMap *node)
{
    return node->version == pool->version ? node : node_new(pool, node);
}

// Ranges that start below `address` go to *low, the others to *high.
static void split(RangePool *pool, RangeMap *map, uint64_t address, RangeMap **low, RangeMap **high)
{
    while (map) {
        RangeMap *node = writable(pool, map);
        if (node->range.start < address) {
            *low = node;
            low = &node->right;
            map = node->right;
        } else {
            *high = node;
            high = &node->left;
            map = node->left;
        }
    }
    *low = *high = NULL;
}

// Every range of `low` lies below every range of `high`.
static RangeMap *join(RangePool *pool, RangeMap *low, RangeMap *high)
{
    RangeMap *root = NULL, **link = &root;
    while (low && high) {
        if (low->priority > high->priority) {
            *link = writable(pool, low);
            link = &(*link)->right;
            low = *link;
        } else {
            *link = writable(pool, high);
            link = &(*link)->left;
            high = *link;
        }
    }
    *link = low ? low : high;
    return root;
}

static RangeMap *append(RangePool *pool, RangeMap *map, MappedRange range)
{
    if (!range.value || range.start >= range.end)
        return map;

    pool->random = pool->random * RANDOM_MULTIPLIER + 1;
    RangeMap leaf = {.range = range, .priority = (uint32_t)(pool->random >> 32)};
    return join(pool, map, node_new(pool, &leaf));
}

RangeMap *range_map_put(RangePool *pool, RangeMap *map, uint64_t start, uint64_t end, const void *value)
{
    if (start >= end)
        return map;

    // Take out every range that the new one touches.
    MappedRange first = range_map_find(map, start), last = range_map_find(map, end - 1);
    RangeMap *low, *covered, *high;
    split(pool, map, first.start, &low, &high);
    split(pool, high, end, &covered, &high);

    // Put back the parts of the first and the last that stick out, with the new range between them.
    low = append(pool, low, (MappedRange){.start = first.start, .end = start, .value = first.value});
    low = append(pool, low, (MappedRange){.start = start, .end = end, .value = value});
    low = append(pool, low, (MappedRange){.start = end, .end = last.end, .value = last.value});
    return join(pool, low, high);
}

MappedRange range_map_find(const RangeMap *map, uint64_t address)
{
    MappedRange hole = {.start = 0, .end = UINT64_MAX};
    while (map) {
        if (address < map->range.start) {
            hole.end = map->range.start;
            map = map->left;
        } else if (address >= map->range.end) {
            hole.start = map->range.end;
            map = map->right;
        } else {
            return map->range;
        }
    }
    return hole;
}
