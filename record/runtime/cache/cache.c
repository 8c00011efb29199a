#include "record/runtime/cache/cache.h"

#include "record/runtime/system/kernel.h"
#include "record/runtime/thread/switch.h"
#include "record/runtime/x86/emit.h"

#include <sys/mman.h>
#include <time.h>

#define MEGABYTE ((size_t)1 << 20)
#define HUGE_PAGE (2 * MEGABYTE)

// The parts of a region. Stubs are apart so that hot code is dense, and data so that no store hits code.
#define STUBS_OFFSET (30 * MEGABYTE)
#define LITERALS_OFFSET (56 * MEGABYTE)
#define UNITS_OFFSET (62 * MEGABYTE)
#define REGION_SIZE ((size_t)1 << REGION_SIZE_BITS)
// More than the units that are translated in one go take of any part.
#define REGION_RESERVE (MEGABYTE / 2)
#define NEAR_DISTANCE (1024 * MEGABYTE)

#define CACHE_BUDGET (72 * MEGABYTE)

#define SMALL_PART (MEGABYTE / 2)

// Linux aligns a mapping for huge pages if its size is a multiple of theirs.
#define CACHE_SIZE ((sizeof(Cache) / HUGE_PAGE + 1) * HUGE_PAGE)
#define TABLES_SIZE (sizeof(void *) * LOOKUP_TABLE_COUNT * LOOKUP_TABLE_SIZE)
// Above what most programs that are not position-independent take, and below AddressSanitizer's shadow.
#define HIGHEST_TABLES 0x7f000000
// Below all programs, for one whose arrays fill the rest.
#define LOWEST_TABLES (HUGE_PAGE - TABLES_SIZE)

Cache *_Atomic current_cache;

// What the program has last made a cache leave.
static struct {
    uint64_t start, end;
} unwanted;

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

MissRoutine miss_routine(EntryKind kind)
{
    if (kind == ENTRY_RETURN)
        return (MissRoutine){return_miss, return_miss};
    if (kind == ENTRY_INDIRECT_JUMP)
        return (MissRoutine){jump_miss, jump_miss_in_chain};
    return (MissRoutine){call_miss, call_miss_in_chain};
}

// Huge pages spare a large program many faults and TLB misses. A small one never gets past the first part.
static void prefer_huge_pages(void *start, size_t size)
{
    KERNEL(SYS_madvise, page_ceiling((uint64_t)start + SMALL_PART),
           page_floor(size - SMALL_PART) - PAGE_BYTES, MADV_HUGEPAGE);
}

static bool is_unwanted(uint64_t address, size_t size)
{
    return address < unwanted.end && unwanted.start < address + size;
}

// Returns NULL unless the memory can be had at just that address.
static void *map_at(uint64_t address, size_t size)
{
    if (is_unwanted(address, size))
        return NULL;

    long result = KERNEL(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (!is_error(result) && (uint64_t)result != address)
        kernel_free((void *)result, size);
    return (uint64_t)result == address ? (void *)address : NULL;
}

static size_t tables_size(uint64_t address)
{
    return HUGE_PAGE - address % HUGE_PAGE;
}

static void *map_tables(void)
{
    void *tables = NULL;
    for (uint64_t address = HIGHEST_TABLES; address > 0 && !tables; address -= HUGE_PAGE)
        tables = map_at(address, HUGE_PAGE);
    if (!tables)
        return map_at(LOWEST_TABLES, TABLES_SIZE);

    KERNEL(SYS_madvise, tables, HUGE_PAGE, MADV_HUGEPAGE);
    return tables;
}

static Cache *cache_new(void)
{
    Cache *cache = kernel_allocate(CACHE_SIZE);
    if (!cache || !(cache->tables = map_tables()))
        fail("no memory for the translator's tables");
    KERNEL(SYS_madvise, cache, page_floor(offsetof(Cache, exits)), MADV_HUGEPAGE);
    prefer_huge_pages(cache->exits, sizeof cache->exits);

    for (EntryKind kind = 0; (int)kind < LOOKUP_TABLE_COUNT; kind++) {
        const uint8_t **table = cache_table(cache, kind), *miss = miss_routine(kind).first;
        for (size_t i = 0; i < LOOKUP_TABLE_SIZE; i++)
            table[i] = miss;
        cache->exits[EXIT_OF_RETURN_MISS + kind] =
            (Exit){.kind = EXIT_LOOKUP_MISS, .entry = (uint8_t)kind, .skew = SKEW_IN_CHECK};
    }

    cache->exit_count = EXIT_OF_CALL_MISS + 1;
    cache->unit_count = 1;
    return cache;
}

static void cache_free(Cache *cache)
{
    for (uint32_t i = 0; i < cache->region_count; i++)
        kernel_free(cache->regions[i].base, REGION_SIZE);
    kernel_free(cache->tables, tables_size((uint64_t)cache->tables));
    kernel_free(cache, CACHE_SIZE);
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

static bool is_in_the_way(const Cache *cache, uint64_t start, uint64_t end)
{
    for (uint32_t i = 0; i < cache->region_count; i++)
        if (start < (uint64_t)cache->regions[i].base + REGION_SIZE && (uint64_t)cache->regions[i].base < end)
            return true;

    uint64_t tables = (uint64_t)cache->tables;
    return start < tables + tables_size(tables) && tables < end;
}

static bool is_any_in_the_way(uint64_t start, uint64_t end)
{
    for (const Cache *cache = current_cache; cache; cache = cache->older)
        if (is_in_the_way(cache, start, end))
            return true;
    return false;
}

void cache_make_way(uint64_t start, uint64_t end)
{
    // A child that shared the memory and was killed never leaves its cache.
    enum {
        MOST_WAITS = 2000,
        WAIT_NANOSECONDS = 1000 * 1000
    };
    for (int waits = 0; start < end && waits < MOST_WAITS && is_any_in_the_way(start, end); waits++) {
        unwanted.start = start;
        unwanted.end = end;
        if (is_in_the_way(current_cache, start, end))
            cache_replace();

        lock_release(&runtime_lock);
        KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = WAIT_NANOSECONDS});
        lock_take(&runtime_lock);
        cache_collect();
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
    uint64_t origin = (pc & ~(REGION_SIZE - 1)) + HUGE_PAGE - SMALL_PART; // huge pages start after that part
    for (uint64_t step = 0; step < 2 * (uint64_t)STEPS; step++) {
        bool is_below = step < STEPS;
        uint64_t distance = (is_below ? step + 2 : 2 * (uint64_t)STEPS - step) * REGION_SIZE;
        if (is_below && distance >= origin)
            continue;

        uint8_t *base = map_region(is_below ? origin - distance : origin + distance);
        if (base && is_near(base, pc) && !is_unwanted((uint64_t)base, REGION_SIZE))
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
    prefer_huge_pages(base, STUBS_OFFSET);
    prefer_huge_pages(base + STUBS_OFFSET, LITERALS_OFFSET - STUBS_OFFSET);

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
    for (EntryKind kind = 0; (int)kind < LOOKUP_TABLE_COUNT; kind++)
        region->to_miss[kind] = add_far_jump(region, miss_routine(kind).in_chain);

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
