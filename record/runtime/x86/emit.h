// Writes the few instructions that the translator adds. None changes the flags unless its name says so.
#pragma once

#include "record/runtime/x86/instruction.h"

#include <string.h>

enum {
    FETCH_BLOCK_SIZE = 32,
    SHORT_JUMP_SIZE = 2,
    JUMP_SIZE = 5, // of a call, too
    JUMP_IF_SIZE = 6,
    WITH_GS_SIZE = 9,
};

typedef enum {
    CONDITION_ABOVE_OR_EQUAL = 3,
    CONDITION_NOT_EQUAL = 5,
    CONDITION_NEGATIVE = 8,
} Condition;

// Where the next instruction goes. Bytes past it may be overwritten too.
typedef struct {
    uint8_t *next;
} Emitter;

#define EMIT(emitter, ...) emit_bytes(emitter, (const uint8_t[]){__VA_ARGS__}, sizeof(uint8_t[]){__VA_ARGS__})

static inline void emit_bytes(Emitter *emitter, const void *bytes, size_t size)
{
    memcpy(emitter->next, bytes, size);
    emitter->next += size;
}

// Copies all or part of an instruction, from a buffer that is padded.
static inline void emit_copy(Emitter *emitter, const uint8_t *bytes, size_t size)
{
    memcpy(emitter->next, bytes, 8);
    memcpy(emitter->next + 8, bytes + 8, 8);
    emitter->next += size;
}

static inline void emit_32(Emitter *emitter, uint64_t value)
{
    emit_bytes(emitter, &value, 4);
}

static inline bool is_within_reach(const void *from, uint64_t target)
{
    enum {
        MARGIN = 4096
    };
    int64_t distance = (int64_t)(target - (uint64_t)from);
    return distance > INT32_MIN + MARGIN && distance < INT32_MAX - MARGIN;
}

typedef int32_t __attribute__((aligned(1), may_alias)) UnalignedField;

// Points the 32-bit field that ends a branch at `target`, with one store.
static inline void set_branch_target(uint8_t *field, const void *target)
{
    *(volatile UnalignedField *)field = (int32_t)((const uint8_t *)target - (field + 4));
}

// The field that ends a branch or a rip-relative instruction. Returns its address.
static inline uint8_t *emit_relative(Emitter *emitter, const void *target)
{
    uint8_t *field = emitter->next;
    set_branch_target(field, target);
    emitter->next += 4;
    return field;
}

// Turns a jump that leads to the next instruction into a nop of its size, or back, with one store.
static inline void set_jump_skipped(uint8_t *field, bool is_skipped)
{
    enum {
        START_OF_JUMP = 0xe9,
        START_OF_NOP = 0x441f0f,
    };
    volatile UnalignedField *start = (volatile UnalignedField *)(field - 1);
    if (*start == (is_skipped ? START_OF_JUMP : START_OF_NOP) && field[3] == 0)
        *start = is_skipped ? START_OF_NOP : START_OF_JUMP;
}

static inline void emit_nops(Emitter *emitter, size_t size)
{
    enum {
        LONGEST = 8
    };
    static const uint8_t NOPS[LONGEST + 1][16] = {
        [1] = {0x90},
        [2] = {0x66, 0x90},
        [3] = {0x0f, 0x1f, 0x00},
        [4] = {0x0f, 0x1f, 0x40},
        [5] = {0x0f, 0x1f, 0x44},
        [6] = {0x66, 0x0f, 0x1f, 0x44},
        [7] = {0x0f, 0x1f, 0x80},
        [8] = {0x0f, 0x1f, 0x84},
    };
    for (; size > LONGEST; size -= LONGEST)
        emit_copy(emitter, NOPS[LONGEST], LONGEST);
    emit_copy(emitter, NOPS[size], size);
}

// Pads so that a branch of that size, with any comparison that it fuses with, ends before its fetch block
// does. Other threads may then run it while it is patched, and Skylake and its kin keep it in their cache of
// decoded instructions.
static inline void emit_branch_alignment(Emitter *emitter, size_t size)
{
    size_t room = FETCH_BLOCK_SIZE - (uintptr_t)emitter->next % FETCH_BLOCK_SIZE;
    if (size >= room)
        emit_nops(emitter, room);
}

static inline uint8_t *emit_jump(Emitter *emitter, const void *target)
{
    EMIT(emitter, 0xe9);
    return emit_relative(emitter, target);
}

static inline uint8_t *emit_jump_if(Emitter *emitter, unsigned condition, const void *target)
{
    EMIT(emitter, 0x0f, (uint8_t)(0x80 | condition));
    return emit_relative(emitter, target);
}

// jmp [slot]
static inline void emit_jump_through(Emitter *emitter, const uint64_t *slot)
{
    EMIT(emitter, 0xff, 0x25);
    emit_relative(emitter, slot);
}

// An instruction between a 64-bit register and gs:[offset].
static inline void emit_with_gs(Emitter *emitter, uint8_t opcode, Register name, size_t offset)
{
    EMIT(emitter, 0x65, (uint8_t)(0x48 | name >> 3 << 2), opcode, (uint8_t)((name & 7) << 3 | 4), 0x25);
    emit_32(emitter, offset);
}

static inline void emit_store(Emitter *emitter, size_t offset, Register name)
{
    emit_with_gs(emitter, 0x89, name, offset);
}

static inline void emit_load(Emitter *emitter, Register name, size_t offset)
{
    emit_with_gs(emitter, 0x8b, name, offset);
}

static inline void emit_compare(Emitter *emitter, Register name, size_t offset)
{
    emit_with_gs(emitter, 0x3b, name, offset);
}

// mov dword gs:[offset], value
static inline void emit_store_constant(Emitter *emitter, size_t offset, uint32_t value)
{
    EMIT(emitter, 0x65, 0xc7, 0x04, 0x25);
    emit_32(emitter, offset);
    emit_32(emitter, value);
}

// dec dword gs:[offset]
static inline void emit_decrement(Emitter *emitter, size_t offset)
{
    EMIT(emitter, 0x65, 0xff, 0x0c, 0x25);
    emit_32(emitter, offset);
}

// mov name, value
static inline void emit_load_constant(Emitter *emitter, Register name, uint64_t value)
{
    EMIT(emitter, (uint8_t)(0x48 | name >> 3), (uint8_t)(0xb8 | (name & 7)));
    emit_bytes(emitter, &value, sizeof value);
}

// lahf; seto al
static inline void emit_flags_to_rax(Emitter *emitter)
{
    EMIT(emitter, 0x9f, 0x0f, 0x90, 0xc0);
}

// add al, 127; sahf. The sum overflows if al is 1.
static inline void emit_flags_from_rax(Emitter *emitter)
{
    EMIT(emitter, 0x04, 0x7f, 0x9e);
}
