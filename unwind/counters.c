#include "unwind/counters.h"

#include "decode/hash.h"
#include "decode/sorted.h"

enum {
    FIRST_CAPACITY = 8
};

// The slot of this counter, or the free slot where the counter belongs.
static uint32_t *slot_of(const Counters *counters, ContextId context, Place from, Place to)
{
    for (uint32_t at = hash_three(from, to, context);; at++) {
        uint32_t *slot = &counters->slots[at & counters->slot_mask];
        if (*slot == 0)
            return slot;

        const Counter *item = &counters->items[*slot - 1];
        if (item->from == from && item->to == to && item->context == context)
            return slot;
    }
}

static void resize(Counters *counters, uint32_t capacity)
{
    counters->capacity = capacity;
    counters->items = g_renew(Counter, counters->items, capacity);

    g_free(counters->slots);
    counters->slots = g_new0(uint32_t, 2 * (size_t)capacity);
    counters->slot_mask = 2 * capacity - 1;
    for (uint32_t i = 0; i < counters->count; i++) {
        const Counter *item = &counters->items[i];
        *slot_of(counters, item->context, item->from, item->to) = i + 1;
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

void counters_add(Counters *counters, ContextId context, Place from, Place to, uint64_t count)
{
    if (counters->count == counters->capacity)
        resize(counters, 2 * counters->capacity);

    uint32_t *slot = slot_of(counters, context, from, to);
    if (*slot == 0) {
        counters->items[counters->count] = (Counter){.from = from, .to = to, .context = context};
        *slot = ++counters->count;
    }
    counters->items[*slot - 1].count += count;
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
