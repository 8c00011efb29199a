#include "unwind/counter_store.h"

#include "decode/bytes.h"
#include "decode/sorted.h"

enum {
    MAX_PENDING = 1 << 14,
    MANY_COUNTERS = 1 << 16,
    MAX_NUMBER_BYTES = 10,
};

// The counts of one or more contexts, ordered by pair. Each count is two LEB128 numbers: how far the index of
// its pair lies after the one before, and the count itself.
typedef struct {
    uint32_t users, size;
    uint8_t bytes[];
} CountList;

typedef struct {
    uint64_t key; // the context in the high half, and the index of the pair in the low half
    uint64_t count;
} PendingCount;
ASSERT_SORTED_BY(PendingCount, key);

struct CounterStore {
    Counters *totals;     // an item's index is the index of its pair
    GPtrArray *lists;     // CountList by context; NULL for none
    GHashTable *distinct; // the set of CountList, which owns them
    GArray *pending;      // PendingCount: not yet in a list
    GArray *unpacked;     // Counter: the context that was read last
};

typedef struct {
    Bytes rest;
    uint32_t pair; // UINT32_MAX at the end of the list
    uint64_t count;
} ListReader;

static guint list_hash(const void *key)
{
    const CountList *list = key;
    guint hash = 0;
    for (uint32_t i = 0; i < list->size; i++)
        hash = hash * 131 + list->bytes[i];
    return hash;
}

static gboolean list_equal(const void *one, const void *other)
{
    const CountList *a = one, *b = other;
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

CounterStore *counter_store_new(void)
{
    CounterStore *store = g_new(CounterStore, 1);
    *store = (CounterStore){
        .totals = counters_new(),
        .lists = g_ptr_array_new(),
        .distinct = g_hash_table_new_full(list_hash, list_equal, g_free, NULL),
        .pending = g_array_new(false, false, sizeof(PendingCount)),
        .unpacked = g_array_new(false, false, sizeof(Counter)),
    };
    return store;
}

void counter_store_free(CounterStore *store)
{
    if (!store)
        return;

    counters_free(store->totals);
    g_ptr_array_unref(store->lists);
    g_hash_table_unref(store->distinct);
    g_array_unref(store->pending);
    g_array_unref(store->unpacked);
    g_free(store);
}

static void reader_advance(ListReader *reader)
{
    if (bytes_left(&reader->rest) == 0) {
        reader->pair = UINT32_MAX;
        return;
    }
    reader->pair += (uint32_t)bytes_uleb(&reader->rest);
    reader->count = bytes_uleb(&reader->rest);
}

// Stands at the first count. `list` may be NULL.
static ListReader reader_of(const CountList *list)
{
    ListReader reader = {.rest = list ? bytes_of(list->bytes, list->size) : bytes_of(NULL, 0)};
    reader_advance(&reader);
    return reader;
}

static void list_append(CountList *list, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        list->bytes[list->size++] = (uint8_t)(number | 0x80);
    list->bytes[list->size++] = (uint8_t)number;
}

// The sum of `old`, which may be NULL, and of sorted counts. The caller frees it.
static CountList *list_sum(const CountList *old, const PendingCount *more, const PendingCount *end)
{
    size_t room = (old ? old->size : 0) + (size_t)(end - more) * 2 * MAX_NUMBER_BYTES;
    CountList *sum = g_malloc(sizeof(CountList) + room);
    *sum = (CountList){0};

    uint32_t previous = 0;
    for (ListReader reader = reader_of(old); reader.pair != UINT32_MAX || more < end;) {
        uint32_t pair = more < end ? MIN(reader.pair, (uint32_t)more->key) : reader.pair;
        uint64_t count = 0;
        if (reader.pair == pair) {
            count = reader.count;
            reader_advance(&reader);
        }
        for (; more < end && (uint32_t)more->key == pair; more++)
            count += more->count;
        if (count == 0)
            continue;

        list_append(sum, pair - previous);
        list_append(sum, count);
        previous = pair;
    }
    return sum;
}

// The store's own copy of a list, with one more user.
static CountList *share_list(CounterStore *store, const CountList *list)
{
    CountList *shared = g_hash_table_lookup(store->distinct, list);
    if (!shared) {
        shared = g_memdup2(list, sizeof *list + list->size);
        g_hash_table_add(store->distinct, shared);
    }
    shared->users++;
    return shared;
}

static ContextId pending_context(const PendingCount *pending)
{
    return (ContextId)(pending->key >> 32);
}

static void pack_pending(CounterStore *store)
{
    sorted_order(store->pending);
    const PendingCount *counts = (const PendingCount *)store->pending->data;
    for (guint first = 0, end = 0; first < store->pending->len; first = end) {
        ContextId context = pending_context(&counts[first]);
        while (end < store->pending->len && pending_context(&counts[end]) == context)
            end++;

        CountList *old = store->lists->pdata[context];
        g_autofree CountList *sum = list_sum(old, counts + first, counts + end);
        store->lists->pdata[context] = share_list(store, sum);
        if (old && --old->users == 0)
            g_hash_table_remove(store->distinct, old);
    }
    g_array_set_size(store->pending, 0);
}

void counter_store_add(CounterStore *store, ContextId context, Place from, Place to, uint64_t count)
{
    uint32_t pair = counters_add(store->totals, ROOT_CONTEXT, from, to, count);
    PendingCount pending = {.key = (uint64_t)context << 32 | pair, .count = count};
    g_array_append_val(store->pending, pending);
    if (context >= store->lists->len)
        g_ptr_array_set_size(store->lists, (gint)context + 1);

    // Packing rewrites whole lists, and one list may contain every pair.
    if (store->pending->len >= MAX_PENDING + store->totals->count)
        pack_pending(store);
}

const Counters *counter_store_totals(const CounterStore *store)
{
    return store->totals;
}

ContextId counter_store_end(const CounterStore *store)
{
    return store->lists->len;
}

const Counter *counter_store_read(CounterStore *store, ContextId context, size_t *count)
{
    if (store->pending->len > 0)
        pack_pending(store);

    // No list has more counts than there are pairs.
    g_array_set_size(store->unpacked, store->totals->count + 1);
    Counter *counters = (Counter *)store->unpacked->data;
    const CountList *list = context < store->lists->len ? store->lists->pdata[context] : NULL;
    *count = 0;
    for (ListReader reader = reader_of(list); reader.pair != UINT32_MAX; reader_advance(&reader)) {
        const Counter *pair = &store->totals->items[reader.pair];
        counters[(*count)++] =
            (Counter){.from = pair->from, .to = pair->to, .count = reader.count, .context = context};
    }
    return counters;
}

static void move_counters(CounterStore **store, Counters *counters)
{
    if (!*store)
        *store = counter_store_new();
    for (const Counter *item = counters->items; item < counters->items + counters->count; item++)
        counter_store_add(*store, item->context, item->from, item->to, item->count);
    counters_clear(counters);
}

void stored_counts_relieve(StoredCounts *stored, Counters *ranges, Counters *branches)
{
    if (ranges->count + branches->count < MANY_COUNTERS)
        return;
    move_counters(&stored->ranges, ranges);
    move_counters(&stored->branches, branches);
}

void stored_counts_clear(StoredCounts *stored)
{
    g_clear_pointer(&stored->ranges, counter_store_free);
    g_clear_pointer(&stored->branches, counter_store_free);
}
