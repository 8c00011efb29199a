// Decodes as much of an instruction as it takes to move it: its length, where it leads, and which of its
// fields name registers. That follows from the encoding's shape alone, so most new instructions need no
// change.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_INSTRUCTION_SIZE = 15
};

// In the order of their encoding.
typedef enum {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    REGISTER_COUNT,
} Register;

typedef enum {
    FLOW_NEXT,        // goes on to the next instruction
    FLOW_POP_FLAGS,   // the same, but may set the trap flag
    FLOW_CONDITIONAL, // jcc
    FLOW_COUNTED,     // loop and jrcxz, which have only a short form
    // The rest never go on to the next instruction directly.
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,
    FLOW_SYSCALL,
    FLOW_SYSCALL_32, // int 0x80
    FLOW_BREAKPOINT,
    FLOW_TRANSACTION, // xbegin
    FLOW_FAULT,       // ud2 and hlt
    FLOW_INVALID,
    FLOW_UNSUPPORTED, // far branches, uses of gs, and APX
} Flow;

// What an instruction does with the six status flags.
typedef enum {
    FLAGS_UNKNOWN,
    FLAGS_IGNORED,     // it neither reads nor sets any
    FLAGS_OVERWRITTEN, // it sets all, and reads none
} FlagUse;

typedef struct {
    Flow flow;
    FlagUse flag_use;
    uint8_t size;
    uint8_t opcode;         // its last byte
    uint8_t modrm_offset;   // 0 if there is no ModRM byte
    uint8_t base_extension; // 8 if the B bit is set, else 0
    uint8_t index_extension;
    bool has_fs, has_short_address;
    bool is_rip_relative;
    bool has_memory_operand;
    // A bit for each Register that a field names. One that names a vector register, or is part of the opcode,
    // may be counted too. Implicit operands are not; they are never r8 to r15.
    uint16_t registers;
    int32_t displacement; // of a rip-relative operand
    int32_t immediate;    // of a branch or a return
} Instruction;

// False if the instruction is longer than `available`. May read 32 bytes, whatever is available.
bool instruction_decode(const uint8_t *bytes, size_t available, Instruction *instruction);

static inline bool instruction_names(const Instruction *instruction, Register name)
{
    return instruction->registers >> name & 1;
}
