// Where a 64-bit instruction takes the low 32 bits of a general register from. A trace records no values, but
// following this backwards through the instructions that ran can prove one.
#pragma once

#include <stddef.h>
#include <stdint.h>

// General registers go by their number in the instruction encoding.
#define REGISTER_RAX 0U

typedef enum {
    SOURCE_UNCHANGED,
    SOURCE_CONSTANT, // `value`
    SOURCE_REGISTER, // the register with the number `value`
    SOURCE_UNKNOWN,  // memory, a computation, or bytes that are no instruction
} SourceKind;

typedef struct {
    SourceKind kind;
    uint32_t value;
} RegisterSource;

// Any thread may call this.
RegisterSource register_source(const uint8_t *bytes, size_t length, unsigned reg);
