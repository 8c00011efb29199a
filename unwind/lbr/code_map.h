// A binary's instructions, found by a linear sweep from addresses at which an instruction is known to start.
// Each stretch between two such addresses is decoded at first use. Any thread may call these functions, and
// the instructions live as long as the map.
#pragma once

#include "decode/binary/binary.h"
#include "decode/sorted.h"
#include "decode/x86/instruction.h"
#include "unwind/range_fault.h"

#define X86_LOCK_PREFIX 0xf0

typedef enum {
    SWEEP_FUNCTIONS, // all code, from each function's start
    // As llvm-profgen sees code: from each symbol, without the PLT, and with a leading lock prefix as an
    // instruction of its own.
    SWEEP_SYMBOLS,
} Sweep;

typedef struct {
    uint64_t address;
    int32_t displacement;
    uint16_t straight; // how many of the next instructions in the array control can fall through to
    uint8_t length : 4;
    uint8_t class : 4;   // InstructionClass
    bool is_barrier : 1; // it always branches, so no range runs over it
    bool is_first : 1;   // in its stretch
    bool is_last : 1;
} CodeInstruction;

ASSERT_SORTED_BY(CodeInstruction, address);

typedef struct CodeMap CodeMap;

CodeMap *code_map_new(Binary *binary, Sweep sweep);
void code_map_free(CodeMap *map);

bool code_map_covers(const CodeMap *map, uint64_t address);

// Each returns NULL if there is no such instruction.
const CodeInstruction *code_map_at(CodeMap *map, uint64_t address);
const CodeInstruction *code_map_from(CodeMap *map, uint64_t address);   // the first at or after
const CodeInstruction *code_map_before(CodeMap *map, uint64_t address); // the last that starts below

static inline const CodeInstruction *code_map_next(CodeMap *map, const CodeInstruction *insn)
{
    return insn->is_last ? code_map_from(map, insn->address + 1) : insn + 1;
}

// Whether control can run straight from `first` to `last`. If so, `count` gets the instructions, both
// included.
RangeFault code_map_measure(CodeMap *map, const CodeInstruction *first, const CodeInstruction *last,
                            uint32_t *count);

static inline bool code_instruction_is_call(const CodeInstruction *insn)
{
    return insn->class == INSTRUCTION_CALL || insn->class == INSTRUCTION_INDIRECT_CALL;
}

static inline bool code_instruction_is_direct(const CodeInstruction *insn)
{
    return insn->class == INSTRUCTION_CALL || insn->class == INSTRUCTION_JUMP ||
           insn->class == INSTRUCTION_CONDITIONAL;
}

// How far a direct branch's target lies from the branch's own address.
static inline uint64_t code_instruction_reach(const CodeInstruction *insn)
{
    return (uint64_t)((int64_t)insn->displacement + insn->length);
}
