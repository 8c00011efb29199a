#include "record/runtime/translate/translate.h"

#include "record/runtime/cache/code_map.h"
#include "record/runtime/cache/skew.h"
#include "record/runtime/cache/units.h"
#include "record/runtime/system/kernel.h"
#include "record/runtime/trace/writer.h"
#include "record/runtime/translate/entry.h"
#include "record/runtime/translate/instructions.h"

// The code after a call is translated with it, as the return must land right behind. This bounds the run.
enum {
    MAX_CALLS_AT_ONCE = 24
};

typedef struct {
    Thread *thread;
    Cache *cache;
    Region *region;
    Source source;
} Translator;

static bool is_call(const Instruction *instruction)
{
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_INDIRECT_CALL;
}

static Builder begin_unit(Translator *translator, EntryKind kind)
{
    const Source *source = &translator->source;
    Cache *cache = translator->cache;
    Unit *unit = &cache->units[cache->unit_count++];
    *unit = (Unit){
        .pc = source->pc,
        .code = translator->region->code,
        .first_place = cache->place_count,
        .checksum = source->is_generated ? source_checksum(source->bytes, source->size) : 0,
        .source_size = (uint16_t)source->size,
        .kind = (uint8_t)kind,
        .is_generated = source->is_generated,
    };

    Builder builder = {
        .cache = cache, .region = translator->region, .unit = unit, .code = {unit->code}, .pc = source->pc};
    build_entry(&builder, source);
    return builder;
}

static void end_unit(const Builder *builder)
{
    Region *region = builder->region;
    region->code = builder->code.next;
    region->units[region->unit_count] = (uint32_t)(builder->unit - builder->cache->units);
    atomic_signal_fence(memory_order_release);
    region->unit_count++;
}

// A poll is cheapest just before an instruction that overwrites the flags. It must come before any branch is
// logged, and needs r11. Returns the index of the instruction to poll before, or SIZE_MAX if none need be.
static size_t poll_position(const Source *source)
{
    for (size_t i = 0; i < source->count; i++) {
        const Instruction *instruction = &source->instructions[i];
        if (instruction->flag_use == FLAGS_OVERWRITTEN)
            return i;
        if (instruction->flow > FLOW_JUMP) // its target polls, or the runtime has the thread anyway
            return SIZE_MAX;
        if (instruction->flow != FLOW_NEXT || instruction_names(instruction, R11))
            break;
    }
    return 0;
}

// The processor runs a comparison and the conditional branch after it as one.
static void align_fused_pair(Builder *builder, const Instruction *comparison, const Instruction *branch)
{
    if (comparison->flag_use != FLAGS_OVERWRITTEN || branch->flow != FLOW_CONDITIONAL)
        return;
    size_t branch_size = branch->immediate < 0 ? SHORT_JUMP_SIZE : JUMP_IF_SIZE;
    emit_branch_alignment(&builder->code, comparison->size + branch_size);
}

static void build_instructions(Builder *builder, const Source *source, size_t count)
{
    size_t poll = builder->needs_poll ? poll_position(source) : SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        const Instruction *instruction = &source->instructions[i];
        if (i == poll && instruction->flag_use == FLAGS_OVERWRITTEN)
            build_poll(builder, 0);
        else if (i == poll)
            build_poll_keeping_flags(builder);

        if (i + 1 < count)
            align_fused_pair(builder, instruction, instruction + 1);
        build_instruction(builder, instruction, source->bytes + (builder->pc - source->pc));
        builder->pc += instruction->size;
    }
}

// Ends a unit whose last instruction may go on to the next.
static void build_run_on(Builder *builder, const Source *source)
{
    if (source->meets_trigger) {
        build_request(builder, EXIT_TRIGGER, 0);
        return;
    }

    Flow last = source->instructions[source->count - 1].flow;
    bool is_same_page = page_floor(builder->pc) == page_floor(source->pc);
    if (last < FLOW_JUMP || last == FLOW_FAULT)
        build_jump_to_entry(builder, builder->pc, is_same_page ? ENTRY_PLAIN : ENTRY_POLLED);
}

// Cuts the source down to its last instruction.
static void keep_last_instruction(Source *source)
{
    Instruction last = source->instructions[source->count - 1];
    size_t offset = source->size - last.size;
    for (size_t i = 0; i < last.size; i++)
        source->bytes[i] = source->bytes[offset + i];
    source->instructions[0] = last;
    source->pc += offset;
    source->size = last.size;
    source->count = 1;
}

// The recorder gets generated code before any thread can run it.
static void save_source(Translator *translator)
{
    const Source *source = &translator->source;

    // The trace will show these bytes, so a unit of older ones may not run again, even if they come back.
    units_kill_changed(translator->cache, source->pc, source->pc + source->size);
    Message message = {.kind = MESSAGE_CODE, .map = {.start = source->pc, .size = source->size}};
    recorder_send(translator->thread, message, source->bytes, source->size);
    thread_alert_all();
}

// Translates the source that has been read. Returns true if the code ends in a call.
static bool translate_source(Translator *translator, EntryKind kind)
{
    Source *source = &translator->source;
    if (source->is_generated && source->size > 0)
        save_source(translator);

    Builder builder = begin_unit(translator, kind);
    bool has_call = source->count > 0 && is_call(&source->instructions[source->count - 1]);
    if (!has_call) {
        build_instructions(&builder, source, source->count);
        build_run_on(&builder, source);
        end_unit(&builder);
        return false;
    }

    // Returns are predicted only if each call instruction has one translation.
    if (kind != ENTRY_CALL_SITE || source->count > 1) {
        build_instructions(&builder, source, source->count - 1);
        if (unit_find(translator->cache, builder.pc, ENTRY_CALL_SITE)) {
            build_jump_to_entry(&builder, builder.pc, ENTRY_CALL_SITE);
            end_unit(&builder);
            return false;
        }

        build_flush(&builder);
        end_unit(&builder);
        keep_last_instruction(source);
        builder = begin_unit(translator, ENTRY_CALL_SITE);
    }

    build_instructions(&builder, source, 1);
    end_unit(&builder);
    return true;
}

// Spares a visit to the runtime, for a branch that needs no link code and whose target is translated.
static void link_ahead(Cache *cache, Exit *exit)
{
    if (exit->kind != EXIT_BRANCH || exit->tag != LOG_END || exit->skew & SKEW_LOG_SAVED)
        return;

    Unit *unit = unit_find(cache, exit->target, exit->entry);
    if (unit && !unit->is_generated && is_within_reach(exit->field, (uint64_t)unit->code))
        unit_link(cache, unit, exit, unit->code);
}

static Unit *translate(Translator *translator, EntryKind kind)
{
    Cache *cache = translator->cache;
    Source *source = &translator->source;
    uint32_t first = cache->unit_count, first_exit = cache->exit_count;
    for (int calls = 0; translate_source(translator, kind) && calls < MAX_CALLS_AT_ONCE; calls++) {
        uint64_t return_address = source->pc + source->size;
        kind = ENTRY_RETURN;
        if (unit_find(cache, return_address, kind) ||
            !source_read(source, translator->thread, return_address))
            break;
    }

    // Units run into those after them, so none is reachable until all are complete.
    for (uint32_t i = first; i < cache->unit_count; i++)
        unit_publish(cache, &cache->units[i]);
    for (uint32_t i = first_exit; i < cache->exit_count; i++)
        link_ahead(cache, &cache->exits[i]);
    return &cache->units[first];
}

// Builds what the exit left undone, so that its branch can go on to a unit. Returns where that starts.
static uint8_t *build_link_code(Region *region, const Exit *exit)
{
    uint8_t *start = region->code;
    Emitter code = {start};
    if (exit->skew & SKEW_LOG_SAVED)
        emit_log_r11(&code);
    emit_log_tag(&code, exit->tag);
    region->code = code.next;
    return start;
}

static void link_to_existing(Cache *cache, Exit *exit, Unit *unit)
{
    Region *region = cache_region_at(cache, exit->field);
    uint8_t *start = build_link_code(region, exit);
    Emitter code = {region->code};
    uint64_t target = (uint64_t)unit->code;
    if (!is_within_reach(code.next, target) || !is_within_reach(exit->field, target)) {
        *region->literals = target;
        emit_jump_through(&code, region->literals++);
    } else if (start == code.next) {
        start = unit->code;
    } else {
        emit_branch_alignment(&code, JUMP_SIZE);
        emit_jump(&code, unit->code);
    }

    region->code = code.next;
    unit_link(cache, unit, exit, start);
}

// New code starts where the processor fetches most of it at once, unless the exit's jump can be skipped.
static void align_new_code(Region *region, const Exit *exit)
{
    enum {
        ALIGNMENT = 16
    };
    if (!exit || exit->field + sizeof(int32_t) != region->code)
        region->code += -(uintptr_t)region->code % ALIGNMENT;
}

static Unit *translate_and_link(Thread *thread, Arrival arrival, uint64_t *bad_address)
{
    Translator translator; // the source is too large to clear each time
    if (!source_read(&translator.source, thread, thread->pc)) {
        *bad_address = thread->pc + translator.source.size;
        return NULL;
    }

    Cache *cache = thread->cache;
    translator.thread = thread;
    translator.cache = cache;
    translator.region = cache_region_for(cache, thread->pc, translator.source.is_generated);
    align_new_code(translator.region, arrival.exit);

    // A unit that follows the link code spares it a jump.
    if (arrival.exit && cache_region_at(cache, arrival.exit->field) == translator.region) {
        const uint8_t *link_code = build_link_code(translator.region, arrival.exit);
        Unit *unit = translate(&translator, arrival.entry);
        unit_link(cache, unit, arrival.exit, link_code);
        return unit;
    }

    Unit *unit = translate(&translator, arrival.entry);
    if (arrival.exit)
        link_to_existing(cache, arrival.exit, unit);
    return unit;
}

static bool is_executable(const Unit *unit)
{
    size_t size = unit->source_size;
    return code_map_find(unit->pc, &size) != CODE_NONE && size == unit->source_size;
}

static Unit *find_or_translate(Thread *thread, Arrival arrival, uint64_t *bad_address)
{
    Cache *cache = thread->cache;
    Unit *unit = unit_find(cache, thread->pc, arrival.entry);
    if (unit && unit->is_generated && !is_executable(unit))
        unit_kill(cache, unit);
    if (!unit || unit->is_dead)
        return translate_and_link(thread, arrival, bad_address);

    if (arrival.exit)
        link_to_existing(cache, arrival.exit, unit);
    unit_list(cache, unit);
    if (unit->chain)
        unit_promote(cache, unit);
    return unit;
}

const Unit *translate_arrival(Thread *thread, Arrival arrival, uint64_t *bad_address)
{
    // After a system call or a signal there is mostly nothing to change, and so no need for the lock.
    if (!arrival.exit && arrival.entry == ENTRY_PLAIN) {
        const Unit *unit = unit_find(cache_use(thread), thread->pc, ENTRY_PLAIN);
        if (unit && !unit->is_generated)
            return unit;
    }

    trace_pause(thread);
    lock_take(&runtime_lock);
    if (cache_is_full(current_cache))
        cache_replace();
    // Another thread may have got here first.
    if (arrival.exit && (thread->cache != current_cache || arrival.exit->is_linked))
        arrival.exit = NULL;
    cache_use(thread);
    cache_collect();

    const Unit *unit = find_or_translate(thread, arrival, bad_address);
    lock_release(&runtime_lock);
    return unit;
}

void translate_discard(Thread *thread, const uint8_t *code)
{
    trace_pause(thread);
    lock_take(&runtime_lock);
    unit_kill(thread->cache, unit_at(thread->cache, code));
    lock_release(&runtime_lock);
}
