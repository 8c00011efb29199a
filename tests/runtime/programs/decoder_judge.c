// Compares the runtime's decoder with Zydis on seeded random instructions, and prints those that they differ
// on.
#include "record/runtime/x86/instruction.h"

#include <Zydis/Zydis.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TRIALS = 1000000,
    STATUS_FLAGS = 0x8d5,
};

static uint8_t random_byte(void)
{
    return (uint8_t)(lrand48() >> 8);
}

static void make_instruction(uint8_t bytes[48])
{
    static const uint8_t PREFIXES[] = {0x66, 0x67, 0xf2, 0xf3, 0x2e, 0x64, 0x41, 0x44, 0x48, 0x4f};
    for (size_t i = 0; i < 48; i++)
        bytes[i] = random_byte();

    uint8_t *next = bytes;
    while (random_byte() < 100 && next < bytes + 8)
        *next++ = PREFIXES[random_byte() % sizeof PREFIXES];

    // Most random vector prefixes are invalid, so the fields that decide that get likely values.
    switch (random_byte() % 8) {
    case 0:
        next[0] = 0x0f;
        break;
    case 1:
        next[0] = 0x0f;
        next[1] = next[1] & 1 ? 0x38 : 0x3a;
        break;
    case 2:
        bytes[0] = bytes[0] & 1 ? 0xc4 : 0x8f;
        bytes[1] &= bytes[0] == 0xc4 ? 0xe3 : 0xeb;
        break;
    case 3:
        bytes[0] = 0xc5;
        break;
    case 4:
        bytes[0] = 0x62;
        bytes[1] &= 0xf7;
        bytes[2] |= 0x04;
        break;
    default:
        break;
    }
}

static bool is_r11(ZydisRegister name)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) == ZYDIS_REGISTER_R11;
}

static bool is_direct(Flow flow)
{
    return flow == FLOW_CONDITIONAL || flow == FLOW_COUNTED || flow == FLOW_JUMP || flow == FLOW_CALL;
}

static const char *judge_operands(const Instruction *ours, const ZydisDecodedInstruction *theirs,
                                  const ZydisDecodedOperand *operands)
{
    bool is_rip_relative = false;
    for (const ZydisDecodedOperand *operand = operands; operand < operands + theirs->operand_count;
         operand++) {
        bool is_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
        bool is_register = operand->type == ZYDIS_OPERAND_TYPE_REGISTER;
        bool uses_r11 = (is_register && is_r11(operand->reg.value)) ||
                        (is_memory && (is_r11(operand->mem.base) || is_r11(operand->mem.index)));
        if (uses_r11 && !instruction_names(ours, R11) && ours->flow < FLOW_SYSCALL &&
            !(theirs->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED))
            return "r11";

        bool sets_rip = is_register && operand->reg.value == ZYDIS_REGISTER_RIP &&
                        operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        bool is_branch = theirs->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE;
        if (sets_rip && is_branch && ours->flow < FLOW_CONDITIONAL)
            return "flow";
        is_rip_relative |=
            is_memory && (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP);
    }

    if (is_rip_relative && (!ours->is_rip_relative || ours->displacement != theirs->raw.disp.value))
        return "rip";
    return ours->is_rip_relative && theirs->raw.disp.size != 32 ? "no rip" : NULL;
}

static const char *judge(const Instruction *ours, const ZydisDecodedInstruction *theirs,
                         const ZydisDecodedOperand *operands)
{
    if (ours->flow == FLOW_UNSUPPORTED)
        return NULL;
    if (ours->flow == FLOW_INVALID || ours->size != theirs->length)
        return "size";
    if (is_direct(ours->flow) &&
        (!theirs->raw.imm[0].is_relative || ours->immediate != theirs->raw.imm[0].value.s))
        return "target";

    const ZydisAccessedFlags *flags = theirs->cpu_flags;
    unsigned written = flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
    unsigned expected = ours->flag_use == FLAGS_OVERWRITTEN ? STATUS_FLAGS : 0;
    if (ours->flag_use != FLAGS_UNKNOWN && (flags->tested || (written & STATUS_FLAGS) != expected))
        return "flags";
    return judge_operands(ours, theirs, operands);
}

int main(void)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    srand48(1);

    int valid = 0, wrong = 0;
    for (int trial = 0; trial < TRIALS && wrong < 20; trial++) {
        uint8_t bytes[48];
        make_instruction(bytes);
        ZydisDecodedInstruction theirs;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        // Zydis also knows the Xeon Phi, whose instructions no other processor has.
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, sizeof bytes, &theirs, operands)) ||
            theirs.meta.isa_ext == ZYDIS_ISA_EXT_KNC || theirs.meta.isa_ext == ZYDIS_ISA_EXT_KNCE ||
            theirs.meta.isa_ext == ZYDIS_ISA_EXT_KNCV)
            continue;

        Instruction ours;
        instruction_decode(bytes, sizeof bytes, &ours);
        const char *difference = judge(&ours, &theirs, operands);
        valid++;
        if (!difference)
            continue;

        wrong++;
        printf("%s of %s:", difference, ZydisMnemonicGetString(theirs.mnemonic));
        for (size_t i = 0; i < theirs.length; i++)
            printf(" %02x", bytes[i]);
        puts("");
    }

    printf("%d instructions\n", valid);
    return wrong > 0;
}
