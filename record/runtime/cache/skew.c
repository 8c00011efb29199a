#include "record/runtime/cache/skew.h"

#include "record/runtime/system/kernel.h"
#include "record/runtime/trace/writer.h"

enum {
    FLAGS_OF_LAHF = 0xd5,
    OVERFLOW_FLAG = 0x800,
};

static void unskew(Thread *thread, unsigned skew, Register borrowed, uint8_t tag)
{
    uint64_t *registers = thread->registers;
    if (!(skew & SKEW_LOG_SAVED)) {
        thread->log = (uint8_t *)registers[R11];
        registers[R11] = thread->displaced_r11;
    }
    if (skew & SKEW_FLAGS_IN_RAX) {
        thread->flags &= ~(uint64_t)(FLAGS_OF_LAHF | OVERFLOW_FLAG);
        thread->flags |= (registers[RAX] >> 8 & FLAGS_OF_LAHF) | (registers[RAX] & 1 ? OVERFLOW_FLAG : 0);
    }
    if (skew & SKEW_RAX_DISPLACED)
        registers[RAX] = thread->displaced_rax;
    if (borrowed != RAX)
        registers[borrowed] = thread->displaced_other;
    if (skew & SKEW_PUSHED)
        registers[RSP] += 8;

    if (skew & SKEW_LOGGED) {
        thread->log -= LOG_INDIRECT_SIZE;
        *thread->log = LOG_END;
    }
    if (tag != LOG_END)
        trace_commit(thread, tag, 1);
}

void unskew_exit(Thread *thread, const Exit *exit)
{
    unskew(thread, exit->skew, exit->borrowed, exit->tag);
    thread->pc = exit->target;

    if (exit->kind == EXIT_POLL_IN_RETURN)
        thread->registers[RSP] += exit->size;
    if (exit->kind == EXIT_LOOKUP_MISS || exit->kind == EXIT_POLL_IN_RETURN) {
        thread->pc = trace_last_target(thread);
        memset(thread->log, LOG_END, 2);
    }
}

Unit *unit_at(Cache *cache, const uint8_t *code)
{
    const Region *region = cache ? cache_region_at(cache, code) : NULL;
    if (!region)
        fail("a fault outside the translated code");

    uint32_t low = 0, high = region->unit_count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        if (cache->units[region->units[middle]].code <= code)
            low = middle;
        else
            high = middle;
    }
    return &cache->units[region->units[low]];
}

bool unskew_fault(Thread *thread, const uint8_t *code)
{
    const Unit *unit = unit_at(thread->cache, code);
    const Place *place = &thread->cache->places[unit->first_place], *end = place + unit->place_count;
    while (place + 1 < end && unit->code + place[1].code_offset <= code)
        place++;

    unskew(thread, place->skew, place->borrowed, log_not_taken(place->not_taken));
    thread->pc = unit->pc + place->source_offset;
    if (!(place->skew & ~(unsigned)SKEW_LOG_SAVED) && place->borrowed == RAX)
        thread->pc += (uint64_t)(code - (unit->code + place->code_offset));
    return !(place->skew & SKEW_FLAGS_IN_RAX);
}
