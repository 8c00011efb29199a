#include "record/runtime/translate/entry.h"

#include "record/runtime/trace/recorder.h"

// A call pushes the program's return address, and then makes a real call so that the processor can predict
// the return. The callee drops the second address.
static void build_drop_of_real_return(Builder *builder)
{
    EMIT(&builder->code, 0x48, 0x8d, 0x64, 0x24, 8); // lea rsp, [rsp + 8]
}

// Whether the source may read the flags that it is entered with. Generated code may have
// been rewritten to do so.
static bool needs_flags(const Source *source)
{
    for (size_t i = 0; i < source->count && !source->is_generated; i++)
        if (source->instructions[i].flag_use != FLAGS_IGNORED)
            return source->instructions[i].flag_use != FLAGS_OVERWRITTEN;
    return true;
}

static void build_restore(Builder *builder, const Source *source)
{
    if (needs_flags(source))
        emit_flags_from_rax(&builder->code);
    emit_load(&builder->code, RAX, offsetof(Thread, displaced_rax));
}

// An indirect branch comes with rax displaced and its target last in the log. Targets with the same low bits
// form a chain, so the entry compares the rest. Now and then a mismatch counts as a miss, for the runtime to
// put the target first in its chain.
static void build_lookup_entry(Builder *builder, const Source *source)
{
    Emitter *code = &builder->code, stub = {builder->region->stubs};
    const uint8_t *mismatch = stub.next;
    builder->unit->chain = build_literal(builder, 0);
    emit_decrement(&stub, offsetof(Thread, mismatches_left));
    emit_jump_if(&stub, CONDITION_NEGATIVE, builder->region->to_miss[builder->unit->kind]);
    emit_jump_through(&stub, builder->unit->chain);
    builder->region->stubs = stub.next;

    // Returns have many more targets than sources, so they save the flags and poll before they branch.
    bool is_return = builder->unit->kind == ENTRY_RETURN;
    if (!is_return)
        emit_flags_to_rax(code);
    EMIT(code, 0x41, 0x81, 0x7b, (uint8_t)-4); // cmp dword [r11 - 4], bits 16 to 47
    emit_32(code, builder->pc >> 16);
    emit_branch_alignment(code, JUMP_IF_SIZE);
    emit_jump_if(code, CONDITION_NOT_EQUAL, mismatch);
    if (!is_return)
        build_poll(builder, SKEW_IN_CHECK);
    build_restore(builder, source);
}

// Compares the source with what was translated, which is right however it is written: by another mapping,
// say. It polls too, so that a thread logs the time between the saving of code and its first run.
static void build_source_check(Builder *builder, const Source *source)
{
    enum {
        BIAS = 128
    }; // lets a signed byte span the source
    Emitter *code = &builder->code;
    emit_store(code, offsetof(Thread, displaced_rax), RAX);
    emit_flags_to_rax(code);
    build_poll(builder, SKEW_IN_CHECK);
    emit_store(code, offsetof(Thread, displaced_other), RCX);
    emit_load_constant(code, RCX, source->pc + BIAS);
    build_place(builder, SKEW_IN_CHECK, RCX);

    const uint8_t *stale = builder->region->stubs;
    size_t width = source->size < 4 ? 1 : 4;
    for (size_t next = 0; next < source->size; next += width) {
        size_t offset = next + width <= source->size ? next : source->size - width;
        EMIT(code, width == 1 ? 0x80 : 0x81, 0x79, (uint8_t)(offset - BIAS)); // cmp [rcx + n], bytes
        emit_copy(code, source->bytes + offset, width);
        emit_jump_if(code, CONDITION_NOT_EQUAL, stale);
    }
    build_exit(builder,
               (Exit){.kind = EXIT_STALE, .target = source->pc, .skew = SKEW_IN_CHECK, .borrowed = RCX});

    emit_load(code, RCX, offsetof(Thread, displaced_other));
    build_restore(builder, source);
}

void build_entry(Builder *builder, const Source *source)
{
    Unit *unit = builder->unit;
    bool is_called = unit->kind == ENTRY_CALL || unit->kind == ENTRY_INDIRECT_CALL;
    builder->needs_poll = unit->kind == ENTRY_CALL || unit->kind == ENTRY_POLLED;
    if (is_called)
        build_drop_of_real_return(builder);
    if (unit->kind < LOOKUP_TABLE_COUNT)
        build_lookup_entry(builder, source);

    unit->body_offset = (uint8_t)(builder->code.next - unit->code);
    if (is_called && shared && shared->clock == CLOCK_AT_CALLS)
        build_clock_reading(builder);
    if (source->is_generated && source->size > 0)
        build_source_check(builder, source);
}
