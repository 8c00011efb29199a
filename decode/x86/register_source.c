#include "decode/x86/register_source.h"

#include <Zydis/Zydis.h>
#include <stdbool.h>

#define NO_REGISTER UINT32_MAX

// The number of the general register that contains the operand, or NO_REGISTER.
static uint32_t register_of(const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return NO_REGISTER;

    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
    if (ZydisRegisterGetClass(whole) != ZYDIS_REGCLASS_GPR64)
        return NO_REGISTER;
    return (uint32_t)ZydisRegisterGetId(whole);
}

static bool writes(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
                   unsigned reg)
{
    // Zydis describes what the CPU does. The kernel also puts its result in rax.
    if (instruction->meta.category == ZYDIS_CATEGORY_SYSCALL && reg == REGISTER_RAX)
        return true;
    if (instruction->meta.category == ZYDIS_CATEGORY_INTERRUPT)
        return true;

    for (unsigned i = 0; i < instruction->operand_count; i++)
        if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE && register_of(&operands[i]) == reg)
            return true;
    return false;
}

RegisterSource register_source(const uint8_t *bytes, size_t length, unsigned reg)
{
    const RegisterSource unknown = {.kind = SOURCE_UNKNOWN};
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);

    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, length, &instruction, operands)))
        return unknown;
    if (!writes(&instruction, operands, reg))
        return (RegisterSource){.kind = SOURCE_UNCHANGED};

    // A narrower write leaves some of the old bits.
    const ZydisDecodedOperand *to = &operands[0], *from = &operands[1];
    if (instruction.operand_count_visible != 2 || register_of(to) != reg || to->size < 32)
        return unknown;

    bool is_move =
        instruction.mnemonic == ZYDIS_MNEMONIC_MOV || instruction.mnemonic == ZYDIS_MNEMONIC_MOVSXD;
    if (is_move && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return (RegisterSource){.kind = SOURCE_CONSTANT, .value = (uint32_t)from->imm.value.u};
    if (is_move && register_of(from) != NO_REGISTER)
        return (RegisterSource){.kind = SOURCE_REGISTER, .value = register_of(from)};
    if (instruction.mnemonic == ZYDIS_MNEMONIC_XOR && register_of(from) == reg)
        return (RegisterSource){.kind = SOURCE_CONSTANT, .value = 0};
    return unknown;
}
