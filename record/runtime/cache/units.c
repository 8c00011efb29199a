#include "record/runtime/cache/units.h"

#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/program_memory.h"
#include "record/runtime/x86/emit.h"

// An entry of a lookup table has a bucket of its own, from which its chain is made.
static _Atomic uint32_t *bucket_of(Cache *cache, uint64_t pc, EntryKind kind)
{
    enum {
        FIRST_SHARED = LOOKUP_TABLE_COUNT * LOOKUP_TABLE_SIZE
    };
    if ((int)kind < LOOKUP_TABLE_COUNT)
        return &cache->buckets[(size_t)kind * LOOKUP_TABLE_SIZE + pc % LOOKUP_TABLE_SIZE];

    // Neighbours in the code stay neighbours here, which spares the processor's caches.
    return &cache->buckets[FIRST_SHARED + (pc + kind + (pc >> 17) * 40503) % (BUCKET_COUNT - FIRST_SHARED)];
}

static uint32_t *page_bucket_of(Cache *cache, uint64_t address)
{
    return &cache->page_buckets[address / PAGE_BYTES % PAGE_BUCKET_COUNT];
}

Unit *unit_find(Cache *cache, uint64_t pc, EntryKind kind)
{
    for (uint32_t i = *bucket_of(cache, pc, kind); i; i = cache->units[i].next_in_bucket)
        if (cache->units[i].pc == pc && cache->units[i].kind == kind)
            return &cache->units[i];
    return NULL;
}

static void put_first_in_bucket(Cache *cache, Unit *unit)
{
    _Atomic uint32_t *bucket = bucket_of(cache, unit->pc, unit->kind);
    unit->next_in_bucket = *bucket;
    atomic_store_explicit(bucket, (uint32_t)(unit - cache->units), memory_order_release);
}

static void take_from_bucket(Cache *cache, const Unit *unit)
{
    _Atomic uint32_t *bucket = bucket_of(cache, unit->pc, unit->kind);
    Unit *before = &cache->units[*bucket];
    if (before == unit) {
        *bucket = unit->next_in_bucket;
        return;
    }

    while (&cache->units[before->next_in_bucket] != unit)
        before = &cache->units[before->next_in_bucket];
    before->next_in_bucket = unit->next_in_bucket;
}

// Makes the table's entry lead through the listed units of its bucket. A thread may be on the chain
// meanwhile, so each link is in place before the one that leads to it.
static void make_chain(Cache *cache, const Unit *member)
{
    MissRoutine miss = miss_routine(member->kind);
    const uint8_t *first = miss.first;
    volatile uint64_t *link = NULL;
    size_t skipped = (size_t)(miss.in_chain - miss.first);
    for (uint32_t i = *bucket_of(cache, member->pc, member->kind); i; i = cache->units[i].next_in_bucket) {
        const Unit *unit = &cache->units[i];
        if (!unit->is_listed)
            continue;

        if (link)
            *link = (uint64_t)(unit->code + skipped);
        else
            first = unit->code;
        link = unit->chain;
    }

    if (link)
        *link = (uint64_t)miss.in_chain;
    atomic_signal_fence(memory_order_release);
    cache_table(cache, member->kind)[member->pc % LOOKUP_TABLE_SIZE] = first;
}

void unit_list(Cache *cache, Unit *unit)
{
    if (!unit->chain || unit->is_listed)
        return;

    *unit->chain = (uint64_t)miss_routine(unit->kind).in_chain;
    unit->is_listed = true;
    make_chain(cache, unit);
}

void unit_publish(Cache *cache, Unit *unit)
{
    uint32_t index = (uint32_t)(unit - cache->units), *page_bucket = page_bucket_of(cache, unit->pc);
    unit->next_in_page = *page_bucket;
    *page_bucket = index;

    // A return may never come, so its unit leaves the head of the chain to one that has been used.
    _Atomic uint32_t *bucket = bucket_of(cache, unit->pc, unit->kind);
    if (unit->kind == ENTRY_RETURN && *bucket) {
        Unit *first = &cache->units[*bucket];
        unit->next_in_bucket = first->next_in_bucket;
        first->next_in_bucket = index;
    } else {
        put_first_in_bucket(cache, unit);
    }
    unit_list(cache, unit);
}

void unit_promote(Cache *cache, Unit *unit)
{
    take_from_bucket(cache, unit);
    put_first_in_bucket(cache, unit);
    make_chain(cache, unit);
}

void unit_link(Cache *cache, Unit *unit, Exit *exit, const uint8_t *code)
{
    exit->is_linked = true;
    exit->next_link = unit->first_link;
    unit->first_link = (uint32_t)(exit - cache->exits);
    atomic_signal_fence(memory_order_release);
    set_branch_target(exit->field, code);
    set_jump_skipped(exit->field, true);
}

static void unit_unlink(Cache *cache, Unit *unit)
{
    for (uint32_t i = unit->first_link; i; i = cache->exits[i].next_link) {
        Exit *exit = &cache->exits[i];
        set_jump_skipped(exit->field, false);
        set_branch_target(exit->field, exit->field + exit->to_stub);
        exit->is_linked = false;
    }
    unit->first_link = 0;

    if (unit->is_listed) {
        unit->is_listed = false;
        make_chain(cache, unit);
    }
}

void unit_kill(Cache *cache, Unit *unit)
{
    if (unit->is_dead)
        return;
    unit->is_dead = true;
    unit_unlink(cache, unit);
    take_from_bucket(cache, unit);
}

// Also drops the dead units that it meets from their pages' lists.
static void for_each_unit(Cache *cache, uint64_t start, uint64_t end, void (*action)(Cache *, Unit *))
{
    uint64_t page = page_floor(start > MAX_SOURCE_SIZE ? start - MAX_SOURCE_SIZE : 0);
    for (size_t count = 0; page < end && count < PAGE_BUCKET_COUNT; page += PAGE_BYTES, count++) {
        for (uint32_t *link = page_bucket_of(cache, page); *link;) {
            Unit *unit = &cache->units[*link];
            if (!unit->is_dead && unit->pc < end && unit->pc + unit->source_size > start)
                action(cache, unit);

            if (unit->is_dead)
                *link = unit->next_in_page;
            else
                link = &unit->next_in_page;
        }
    }
}

void units_unlink(Cache *cache, uint64_t start, uint64_t end)
{
    for_each_unit(cache, start, end, unit_unlink);
}

void units_kill(Cache *cache, uint64_t start, uint64_t end)
{
    for_each_unit(cache, start, end, unit_kill);
}

// FNV-1a
uint32_t source_checksum(const uint8_t *bytes, size_t size)
{
    uint32_t sum = 2166136261;
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ bytes[i]) * 16777619;
    return sum;
}

static void kill_if_changed(Cache *cache, Unit *unit)
{
    uint8_t source[MAX_SOURCE_SIZE];
    if (unit->is_generated && (!program_read(source, unit->pc, unit->source_size) ||
                               source_checksum(source, unit->source_size) != unit->checksum))
        unit_kill(cache, unit);
}

void units_kill_changed(Cache *cache, uint64_t start, uint64_t end)
{
    for_each_unit(cache, start, end, kill_if_changed);
}
