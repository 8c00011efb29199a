#include "record/runtime/cache/cache.h"

#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/switch.h"
#include "record/runtime/x86/emit.h"

#include <sys/mman.h>

#define MEGABYTE ((size_t)1 << 20)

// The parts of a region. Stubs are apart so that hot code is dense, and data so that no store hits code.
#define STUBS_OFFSET (36 * MEGABYTE)
#define LITERALS_OFFSET (56 * MEGABYTE)
#define UNITS_OFFSET (62 * MEGABYTE)
#define REGION_SIZE (64 * MEGABYTE)
// More than the units that are translated in one go take of any part.
#define REGION_RESERVE (MEGABYTE / 2)
#define NEAR_DISTANCE (1024 * MEGABYTE)

#define CACHE_BUDGET (72 * MEGABYTE)

#define TABLES_SIZE (sizeof(uint8_t *) * LOOKUP_TABLE_COUNT * LOOKUP_TABLE_SIZE)
// Above what programs that are not position-independent take, and below AddressSanitizer's shadow.
#define TABLES_HINT 0x7f000000

Cache *_Atomic current_cache;

Cache *cache_use(Thread *thread)
{
    // Whoever replaces the cache looks at the threads afterwards, so one of the two sees the other.
    for (;;) {
        Cache *cache = current_cache;
        if (thread->cache == cache)
            return cache;
        thread->cache = cache;
    }
}

static const uint8_t **tables_new(void)
{
    long address = KERNEL(SYS_mmap, TABLES_HINT, TABLES_SIZE, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT | MAP_POPULATE, -1);
    if (is_error(address))
        return NULL;

    const uint8_t **tables = (const uint8_t **)address;
    for (size_t i = 0; i < LOOKUP_TABLE_SIZE; i++) {
        tables[(size_t)ENTRY_INDIRECT_JUMP * LOOKUP_TABLE_SIZE + i] = jump_miss;
        tables[(size_t)ENTRY_INDIRECT_CALL * LOOKUP_TABLE_SIZE + i] = call_miss;
    }
    return tables;
}

static Cache *cache_new(void)
{
    Cache *cache = kernel_allocate(sizeof *cache);
    if (!cache || !(cache->tables = tables_new()))
        fail("no memory for the translator's tables");

    cache->exits[EXIT_OF_JUMP_MISS] =
        (Exit){.kind = EXIT_LOOKUP_MISS, .entry = ENTRY_INDIRECT_JUMP, .skew = SKEW_IN_CHECK};
    cache->exits[EXIT_OF_CALL_MISS] =
        (Exit){.kind = EXIT_LOOKUP_MISS, .entry = ENTRY_INDIRECT_CALL, .skew = SKEW_IN_CHECK};
    cache->exit_count = EXIT_OF_CALL_MISS + 1;
    cache->unit_count = 1;
    return cache;
}

static void cache_free(Cache *cache)
{
    for (uint32_t i = 0; i < cache->region_count; i++)
        kernel_free(cache->regions[i].base, REGION_SIZE);
    kernel_free(cache->tables, TABLES_SIZE);
    kernel_free(cache, sizeof *cache);
}

void cache_replace(void)
{
    Cache *cache = cache_new();
    cache->older = current_cache;
    current_cache = cache;
    thread_alert_all();
}

static bool is_in_use(const Cache *cache)
{
    for (const Thread *thread = all_threads; thread; thread = thread->next)
        if (thread->cache == cache)
            return true;
    return false;
}

void cache_collect(void)
{
    for (Cache **link = &current_cache->older; *link;) {
        Cache *cache = *link;
        if (is_in_use(cache)) {
            link = &cache->older;
        } else {
            *link = cache->older;
            cache_free(cache);
        }
    }
}

static bool region_has_room(const Region *region)
{
    return region->code + REGION_RESERVE < region->base + STUBS_OFFSET &&
           region->stubs + REGION_RESERVE < region->base + LITERALS_OFFSET &&
           (uint8_t *)region->literals + REGION_RESERVE < region->base + UNITS_OFFSET;
}

bool cache_is_full(const Cache *cache)
{
    size_t size = cache->unit_count * sizeof(Unit) + cache->exit_count * sizeof(Exit) +
                  cache->place_count * sizeof(Place);
    for (const Region *region = cache->regions; region < cache->regions + cache->region_count; region++) {
        if (!region_has_room(region))
            return true;
        size += (size_t)(region->code - region->base) + (size_t)(region->stubs - region->base) - STUBS_OFFSET;
    }

    enum {
        RESERVE = 1 << 15
    };
    return size > CACHE_BUDGET || cache->unit_count > MAX_UNITS - RESERVE ||
           cache->exit_count > MAX_EXITS - RESERVE || cache->place_count > MAX_PLACES - RESERVE;
}

static bool is_near(const uint8_t *base, uint64_t pc)
{
    return (uint64_t)base - pc + NEAR_DISTANCE < 2 * NEAR_DISTANCE;
}

static uint8_t *map_region(uint64_t hint)
{
    long address = KERNEL(SYS_mmap, hint, REGION_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    return is_error(address) ? NULL : (uint8_t *)address;
}

// Prefers room below the code, as heaps and stacks lie above.
static uint8_t *map_region_near(uint64_t pc)
{
    enum {
        STEPS = NEAR_DISTANCE / REGION_SIZE - 2
    };
    uint64_t origin = pc & ~(REGION_SIZE - 1);
    for (uint64_t step = 0; step < 2 * (uint64_t)STEPS; step++) {
        bool is_below = step < STEPS;
        uint64_t distance = (is_below ? step + 2 : 2 * (uint64_t)STEPS - step) * REGION_SIZE;
        if (is_below && distance >= origin)
            continue;

        uint8_t *base = map_region(is_below ? origin - distance : origin + distance);
        if (base && is_near(base, pc))
            return base;
        kernel_free(base, REGION_SIZE);
    }
    return NULL;
}

static const uint8_t *add_far_jump(Region *region, const uint8_t *target)
{
    const uint8_t *start = region->stubs;
    Emitter stubs = {region->stubs};
    *region->literals = (uint64_t)target;
    emit_jump_through(&stubs, region->literals++);
    region->stubs = stubs.next;
    return start;
}

static Region *add_region(Cache *cache, uint8_t *base)
{
    Region *region = &cache->regions[cache->region_count];
    *region = (Region){
        .base = base,
        .code = base,
        .stubs = base + STUBS_OFFSET,
        .literals = (uint64_t *)(base + LITERALS_OFFSET),
        .units = (uint32_t *)(base + UNITS_OFFSET),
    };
    region->to_leave_cache = add_far_jump(region, leave_cache);
    region->to_tick_from_cache = add_far_jump(region, tick_from_cache);

    atomic_signal_fence(memory_order_release);
    cache->region_count++;
    return region;
}

Region *cache_region_for(Cache *cache, uint64_t pc, bool is_generated)
{
    for (uint32_t i = 0; i < cache->region_count; i++)
        if (is_near(cache->regions[i].base, pc))
            return &cache->regions[i];

    // JITs reserve all the room around their code, and make little use of rip-relative operands.
    uint8_t *base = is_generated || cache->region_count == MAX_REGIONS ? NULL : map_region_near(pc);
    if (!base && cache->region_count > 0)
        return &cache->regions[0];
    if (!base && !(base = map_region(0)))
        fail("cannot map memory that is writable and executable, which the translator needs");
    return add_region(cache, base);
}

Region *cache_region_at(Cache *cache, const uint8_t *address)
{
    for (uint32_t i = 0; i < cache->region_count; i++)
        if ((size_t)(address - cache->regions[i].base) < REGION_SIZE)
            return &cache->regions[i];
    return NULL;
}
