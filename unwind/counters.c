#include "unwind/counters.h"

#include "decode/hash.h"
#include "decode/pages.h"
#include "decode/sorted.h"

enum {
    FIRST_CAPACITY = 8
};

// A slot contains an item's index plus one in the bits of slot_mask, or 0 if it is free. In the bits above,
// it keeps part of the hash, which saves loading most items that differ.
static uint32_t slot_value(const Counters *counters, uint32_t index, uint32_t hash)
{
    return (hash & ~counters->slot_mask) | (index + 1);
}

static void resize(Counters *counters, uint32_t capacity)
{
    counters->capacity = capacity;
    counters->items = pages_prefer_huge(g_renew(Counter, counters->items, capacity));
    g_free(counters->slots);
    counters->slots = pages_populate(g_new0(uint32_t, 2 * (size_t)capacity));
    counters->slot_mask = 2 * capacity - 1;

    for (uint32_t i = 0; i < counters->count; i++) {
        const Counter *item = &counters->items[i];
        uint32_t hash = hash_three(item->from, item->to, item->context), at = hash;
        while (counters->slots[at & counters->slot_mask] != 0)
            at++;
        counters->slots[at & counters->slot_mask] = slot_value(counters, i, hash);
    }
}

Counters *counters_new(void)
{
    Counters *counters = g_new0(Counters, 1);
    resize(counters, FIRST_CAPACITY);
    return counters;
}

void counters_free(Counters *counters)
{
    if (!counters)
        return;
    g_free(counters->items);
    g_free(counters->slots);
    g_free(counters);
}

void counters_clear(Counters *counters)
{
    if (counters->count > 0)
        memset(counters->slots, 0, ((size_t)counters->slot_mask + 1) * sizeof *counters->slots);
    counters->count = 0;
}

void counters_reserve(Counters *counters, uint32_t count)
{
    if (count > counters->capacity)
        resize(counters, UINT32_C(1) << g_bit_storage(count - 1));
}

uint32_t counters_add(Counters *counters, ContextId context, Place from, Place to, uint64_t count)
{
    if (counters->count == counters->capacity)
        resize(counters, 2 * counters->capacity);

    uint32_t hash = hash_three(from, to, context);
    for (uint32_t at = hash;; at++) {
        uint32_t *slot = &counters->slots[at & counters->slot_mask];
        if (*slot == 0) {
            *slot = slot_value(counters, counters->count, hash);
            counters->items[counters->count++] =
                (Counter){.from = from, .to = to, .count = count, .context = context};
            return counters->count - 1;
        }

        uint32_t index = (*slot & counters->slot_mask) - 1;
        Counter *item = &counters->items[index];
        if (*slot == slot_value(counters, index, hash) && item->from == from && item->to == to &&
            item->context == context) {
            item->count += count;
            return index;
        }
    }
}

static int compare_counters(const void *left, const void *right)
{
    const Counter *a = left, *b = right;
    if (a->context != b->context)
        return sorted_compare(a->context, b->context);
    if (a->from != b->from)
        return sorted_compare(a->from, b->from);
    return sorted_compare(a->to, b->to);
}

Counter *counters_sorted(const Counters *counters)
{
    Counter *items = g_memdup2(counters->items, counters->capacity * sizeof *items);
    qsort(items, counters->count, sizeof *items, compare_counters);
    return items;
}

void counters_merge(Counters *into, const Counters *from)
{
    for (uint32_t i = 0; i < from->count; i++) {
        const Counter *item = &from->items[i];
        counters_add(into, item->context, item->from, item->to, item->count);
    }
}
