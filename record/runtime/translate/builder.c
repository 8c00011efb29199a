#include "record/runtime/translate/builder.h"

#include "record/log/log.h"

void build_place(Builder *builder, unsigned skew, Register borrowed)
{
    Unit *unit = builder->unit;
    builder->cache->places[builder->cache->place_count++] = (Place){
        .code_offset = (uint32_t)(builder->code.next - unit->code) & 0xfff,
        .source_offset = (uint8_t)(builder->pc - unit->pc),
        .not_taken = builder->not_taken & 7,
        .skew = (skew | (builder->is_log_saved ? SKEW_LOG_SAVED : 0)) & 31,
        .borrowed = borrowed & 15,
    };
    unit->place_count++;
    builder->copied_code_end = NULL;
}

static uint32_t add_exit(Builder *builder, bool is_poll)
{
    if (!is_poll)
        return builder->cache->exit_count++;

    Region *region = builder->region;
    Exit *poll = (Exit *)(region->stubs + -(uintptr_t)region->stubs % _Alignof(Exit));
    region->stubs = (uint8_t *)(poll + 1);
    return cache_number_of_poll(builder->cache, region, poll);
}

void build_exit(Builder *builder, Exit exit)
{
    Region *region = builder->region;
    bool is_poll = exit.kind >= EXIT_POLL && exit.kind <= EXIT_POLL_IN_RETURN;
    uint32_t number = add_exit(builder, is_poll);
    exit.field = builder->code.next - 4;
    exit.to_stub = (int32_t)(region->stubs - exit.field);
    *cache_exit(builder->cache, number) = exit;
    set_branch_target(exit.field, region->stubs);

    Emitter stub = {region->stubs};
    emit_store_constant(&stub, offsetof(Thread, exit), number);
    emit_jump(&stub, is_poll ? region->to_tick_from_cache : region->to_leave_cache);
    region->stubs = stub.next;
}

Exit builder_exit(const Builder *builder, ExitKind kind, uint64_t target)
{
    return (Exit){
        .kind = (uint8_t)kind,
        .target = target,
        .skew = builder->is_log_saved ? SKEW_LOG_SAVED : 0,
        .tag = log_not_taken(builder->not_taken),
    };
}

uint64_t *build_literal(Builder *builder, uint64_t value)
{
    *builder->region->literals = value;
    return builder->region->literals++;
}

void build_program_r11(Builder *builder)
{
    if (builder->is_log_saved)
        return;

    emit_store(&builder->code, offsetof(Thread, log), R11);
    emit_load(&builder->code, R11, offsetof(Thread, displaced_r11));
    builder->is_log_saved = true;
}

void emit_log_r11(Emitter *code)
{
    emit_store(code, offsetof(Thread, displaced_r11), R11);
    emit_load(code, R11, offsetof(Thread, log));
}

void emit_log_tag(Emitter *code, uint8_t tag)
{
    if (tag == LOG_END)
        return;

    EMIT(code, 0x41, 0xc7, 0x03, tag, LOG_END, 0, 0); // mov dword [r11], tag and the new end
    EMIT(code, 0x4d, 0x8d, 0x5b, 1);                  // lea r11, [r11 + 1]
}

void build_flush(Builder *builder)
{
    if (builder->is_log_saved)
        emit_log_r11(&builder->code);
    emit_log_tag(&builder->code, log_not_taken(builder->not_taken));
    builder->is_log_saved = false;
    builder->not_taken = 0;
}

void build_exit_past_limit(Builder *builder, Exit exit)
{
    emit_branch_alignment(&builder->code, WITH_GS_SIZE + JUMP_IF_SIZE);
    emit_compare(&builder->code, R11, offsetof(Thread, log_limit));
    emit_jump_if(&builder->code, CONDITION_ABOVE_OR_EQUAL, builder->code.next);
    build_exit(builder, exit);
}

void build_poll(Builder *builder, unsigned skew)
{
    build_exit_past_limit(builder, (Exit){.kind = EXIT_POLL, .target = builder->pc, .skew = (uint8_t)skew});
    builder->needs_poll = false;
}

void build_poll_keeping_flags(Builder *builder)
{
    emit_store(&builder->code, offsetof(Thread, displaced_rax), RAX);
    emit_flags_to_rax(&builder->code);
    build_poll(builder, SKEW_IN_CHECK);
    emit_flags_from_rax(&builder->code);
    emit_load(&builder->code, RAX, offsetof(Thread, displaced_rax));
}

void build_clock_reading(Builder *builder)
{
    build_flush(builder);
    emit_jump(&builder->code, builder->code.next);
    build_exit(builder, (Exit){.kind = EXIT_POLL, .target = builder->pc});
    builder->needs_poll = false;
}
