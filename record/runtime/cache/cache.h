// The code cache: translated units, and all that is known about them.
//
// A cache only grows. A unit that is out of date is made unreachable, but a thread that is in it may run on
// to its end. A cache that is full is replaced as a whole, and freed once its last thread has left.
#pragma once

#include "record/runtime/thread/thread.h"

// How a unit is entered. One address may have a unit of each kind.
typedef enum {
    ENTRY_RETURN,        // through a lookup table, by a return that has polled
    ENTRY_INDIRECT_JUMP, // through a lookup table. Polls
    ENTRY_INDIRECT_CALL, // through a lookup table. Polls
    ENTRY_PLAIN,         // by a branch forwards within a page, or from the runtime
    ENTRY_POLLED,        // by any other branch, so that every loop polls
    ENTRY_CALL,          // by a direct call. Polls
    ENTRY_CALL_SITE,     // the unit is one call instruction. Units that reach the same call share it
} EntryKind;

enum {
    LOOKUP_TABLE_COUNT = ENTRY_INDIRECT_CALL + 1,
    LOOKUP_TABLE_SIZE = 1 << 16, // indexed by the low bits of the target
};

// How the registers differ from the program's at some point of translated code.
typedef enum {
    SKEW_LOG_SAVED = 1,     // r11 is the program's for now, and the end of the log is in the Thread
    SKEW_RAX_DISPLACED = 2, // the program's rax is in the Thread
    SKEW_FLAGS_IN_RAX = 4,
    SKEW_PUSHED = 8,  // the stack has one word too many
    SKEW_LOGGED = 16, // the log has an indirect call that is yet to be made
    SKEW_IN_CHECK = SKEW_RAX_DISPLACED | SKEW_FLAGS_IN_RAX,
} Skew;

typedef enum {
    EXIT_BRANCH,      // to a unit that has not been linked yet
    EXIT_LOOKUP_MISS, // the target is the last in the log
    EXIT_POLL,
    EXIT_POLL_AFTER_STACK_LOAD, // always taken; the Thread has the stack pointer from before
    EXIT_POLL_IN_RETURN, // the same, with all done but for the stack pointer; the target is the last in the
                         // log
    EXIT_STALE,          // the unit's source has changed
    // The rest stand for the instruction at the target, which the runtime carries out.
    EXIT_SYSCALL,
    EXIT_SYSCALL_32,
    EXIT_BREAKPOINT,
    EXIT_TRANSACTION,
    EXIT_UNSUPPORTED,
    EXIT_TRIGGER,
} ExitKind;

// A way out of a unit. Its stub stores the exit's number and leaves the cache.
typedef struct {
    uint64_t target;    // the program's next instruction
    uint8_t *field;     // of the branch that leads to the stub. A poll goes on after it
    int32_t to_stub;    // from the field
    uint32_t next_link; // the next exit that is linked to the same unit
    uint8_t kind;       // ExitKind
    uint8_t entry;      // the EntryKind that a branch needs
    uint8_t skew;
    uint8_t borrowed; // a Register whose value is in `displaced_other`, unless it is RAX
    uint8_t tag;      // what is still to be logged, unless it is LOG_END
    bool is_linked;
    uint16_t size; // of the instruction that the runtime carries out, or of what a return is about to pop
} Exit;

// The state from some point of a unit on, for faults. Where instructions are copied, one serves for them all.
typedef struct {
    uint32_t code_offset : 12, source_offset : 8;
    uint32_t not_taken : 3; // branches that are still to be logged
    uint32_t skew : 5, borrowed : 4;
} Place;

// The translation of a run of instructions, through conditional branches that are not taken.
typedef struct {
    uint64_t pc;
    uint8_t *code;
    uint64_t *chain; // in a lookup table: where to go on if the target is another's
    uint32_t next_in_bucket, next_in_page, first_link, first_place;
    uint32_t checksum;    // of the source, if that is generated
    uint16_t source_size; // with that of a call site that it runs into
    uint16_t place_count;
    uint8_t kind;        // EntryKind
    uint8_t body_offset; // where the runtime enters
    bool is_generated;
    bool is_listed; // in its lookup table
    bool is_dead;
} Unit;

// Executable memory, near the code that it holds the translations of.
typedef struct {
    uint8_t *base;
    uint8_t *code, *stubs; // the next free byte of each part
    uint64_t *literals;
    uint32_t *units; // in the order of their code
    uint32_t unit_count;
    const uint8_t *to_leave_cache, *to_tick_from_cache, *to_miss[LOOKUP_TABLE_COUNT];
} Region;

enum {
    MAX_REGIONS = 16,
    REGION_SIZE_BITS = 26,
    MAX_UNITS = 1 << 19,
    MAX_EXITS = 1 << 21,
    MAX_PLACES = 1 << 22,
    BUCKET_COUNT = 5 * LOOKUP_TABLE_SIZE,
    PAGE_BUCKET_COUNT = 1 << 13,
    MAX_SOURCE_SIZE = 255, // of a unit
};

// Index 0 of `units` and `exits` means none.
typedef struct Cache {
    struct Cache *older;
    const uint8_t **tables; // in the low 2 GB, so that code reaches them with no register
    Region regions[MAX_REGIONS];
    uint32_t region_count, unit_count, exit_count, place_count;
    uint32_t page_buckets[PAGE_BUCKET_COUNT];
    _Atomic uint32_t buckets[BUCKET_COUNT];
    Unit units[MAX_UNITS];
    Exit exits[MAX_EXITS];
    Place places[MAX_PLACES];
} Cache;

extern Cache *_Atomic current_cache;

// Makes the current cache the thread's, until the thread clears its `cache`.
Cache *cache_use(Thread *thread);

// These need the lock.
bool cache_is_full(const Cache *cache);
// Starts an empty cache. Threads move over at their next poll.
void cache_replace(void);
// Frees the replaced caches that no thread uses.
void cache_collect(void);
// Moves the code and the tables out of addresses that the program wants, by replacing the cache. It gives up
// the lock while it waits for other threads. The caller's must be using no cache.
void cache_make_way(uint64_t start, uint64_t end);

// Returns a region with room for some units, near `pc` if that can be had. Needs the lock.
Region *cache_region_for(Cache *cache, uint64_t pc, bool is_generated);
// The region that holds the address, or NULL.
Region *cache_region_at(Cache *cache, const uint8_t *address);

// The ends of a lookup table's chains. Like its units, the routine has a start that only the first of a chain
// runs.
typedef struct {
    const uint8_t *first, *in_chain;
} MissRoutine;

MissRoutine miss_routine(EntryKind kind);

// An exit's number is its index in `exits`. But a poll is taken a million times a second, so its exit lies
// beside its stub, which the processor has just fetched. Its number is then a region and an offset.
static inline uint32_t cache_number_of_poll(const Cache *cache, const Region *region, const Exit *poll)
{
    uint32_t offset = (uint32_t)((const uint8_t *)poll - region->base);
    return (uint32_t)(region - cache->regions + 1) << REGION_SIZE_BITS | offset;
}

static inline Exit *cache_exit(Cache *cache, uint32_t number)
{
    if (number < MAX_EXITS)
        return &cache->exits[number];
    return (Exit *)(cache->regions[(number >> REGION_SIZE_BITS) - 1].base + number % (1 << REGION_SIZE_BITS));
}

static inline const uint8_t **cache_table(const Cache *cache, EntryKind kind)
{
    return cache->tables + (size_t)kind * LOOKUP_TABLE_SIZE;
}
