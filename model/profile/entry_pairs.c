#include "model/profile/entry_pairs.h"

#include "decode/hash.h"
#include "decode/pages.h"

enum {
    PAIR_BITS = 15
};

typedef struct {
    uint64_t from, to;
    uint64_t newer_from; // 0 without a newer entry
    uintptr_t map;       // the MemoryMap's address, plus 1 if there is a newer entry
} PairKey;

typedef struct {
    PairKey key;
    uint64_t count;
    bool is_counted; // the entry touches the binary
} Pair;

// What one occurrence of a pair adds. It is kept apart from the pairs, which the inner loop reads.
typedef struct {
    Place source, target;
    Place first, last; // the range from this entry's target to the newer entry's source
    uint8_t fault;     // RangeFault, of that range
    uint8_t sources, false_sources;
} PairEffect;

struct EntryPairs {
    Unwinder *unwinder;
    const Event *event;
    SampleTotals *totals;
    Pair pairs[1 << PAIR_BITS]; // direct-mapped
    PairEffect effects[1 << PAIR_BITS];
};

EntryPairs *entry_pairs_new(Unwinder *unwinder, const Event *event, SampleTotals *totals)
{
    g_assert(!event->has_callchain);
    EntryPairs *pairs = pages_populate(g_new0(EntryPairs, 1));
    pairs->unwinder = unwinder;
    pairs->event = event;
    pairs->totals = totals;
    return pairs;
}

static void flush(EntryPairs *pairs, size_t slot)
{
    const Pair *pair = &pairs->pairs[slot];
    const PairEffect *effect = &pairs->effects[slot];
    SampleTotals *totals = pairs->totals;
    if (pair->count == 0)
        return;

    totals->sources += effect->sources * pair->count;
    totals->false_sources += effect->false_sources * pair->count;
    if (!pair->is_counted)
        return;

    // The newest entry has no range, and the oldest has a range without a start, so that evens out.
    totals->faults.ranges[effect->fault] += pair->count;
    if (effect->fault == RANGE_VALID)
        counters_add(totals->counted->ranges, ROOT_CONTEXT, effect->first, effect->last, pair->count);
    counters_add(totals->counted->branches, ROOT_CONTEXT, effect->source, effect->target, pair->count);
}

static const Unwinding *unwind(EntryPairs *pairs, const MemoryMap *memory_map, BranchEntry *entries,
                               size_t count)
{
    Sample sample = {.branches = entries, .branch_count = count, .repeat = 1};
    return unwinder_run(pairs->unwinder, pairs->event, memory_map, &sample, pairs->totals->counted->tree);
}

// Puts a pair into the slot, with what the unwinder makes of it. `newer` may be NULL.
static __attribute__((noinline)) void learn(EntryPairs *pairs, size_t slot, PairKey key,
                                            const MemoryMap *memory_map, const BranchEntry *newer,
                                            const BranchEntry *entry)
{
    flush(pairs, slot);

    BranchEntry entries[] = {newer ? *newer : *entry, *entry};
    const Unwinding *alone = unwind(pairs, memory_map, &entries[1], 1);
    PairEffect *effect = &pairs->effects[slot];
    *effect = (PairEffect){.fault = RANGE_NO_START,
                           .sources = (uint8_t)alone->sources,
                           .false_sources = (uint8_t)alone->false_sources};
    pairs->pairs[slot] = (Pair){.key = key, .is_counted = alone->step_count > 0};
    if (alone->step_count == 0)
        return;

    effect->source = alone->steps->source;
    effect->target = alone->steps->target;
    if (newer) {
        const UnwoundStep *range = unwind(pairs, memory_map, entries, 2)->steps;
        effect->fault = (uint8_t)range->fault;
        effect->first = range->first;
        effect->last = range->last;
    }
}

void entry_pairs_add(EntryPairs *pairs, const MemoryMap *memory_map, const Sample *sample)
{
    const BranchEntry *newer = NULL;
    PairKey key = {.map = (uintptr_t)memory_map};
    for (const BranchEntry *entry = sample->branches; entry < sample->branches + sample->branch_count;
         entry++) {
        key.from = entry->from;
        key.to = entry->to;
        size_t slot = hash_three(key.from + key.map, key.to, key.newer_from) % G_N_ELEMENTS(pairs->pairs);
        Pair *pair = &pairs->pairs[slot];
        if (G_UNLIKELY(pair->key.from != key.from || pair->key.to != key.to ||
                       pair->key.newer_from != key.newer_from || pair->key.map != key.map))
            learn(pairs, slot, key, memory_map, newer, entry);

        pair->count += sample->repeat;
        if (G_LIKELY(pair->is_counted)) {
            // The empty statement keeps this a branch, so that the next lookup need not wait for this one.
            __asm__ volatile("");
            newer = entry;
            key.newer_from = entry->from;
            key.map = (uintptr_t)memory_map + 1;
        }
    }

    SampleFault fault = newer ? SAMPLE_VALID : SAMPLE_OUTSIDE;
    pairs->totals->faults.samples[sample->branch_count > 0 ? fault : SAMPLE_NO_ENTRIES] += sample->repeat;
}

void entry_pairs_finish(EntryPairs *pairs)
{
    for (size_t slot = 0; slot < G_N_ELEMENTS(pairs->pairs); slot++)
        flush(pairs, slot);
    g_free(pairs);
}
