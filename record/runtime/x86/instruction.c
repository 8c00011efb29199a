#include "record/runtime/x86/instruction.h"

#include <string.h>

// What follows each opcode:
//   .  nothing       b  8 bits          z  16 or 32 bits     v  16, 32 or 64 bits    o  an address
//   m  ModRM         B  ModRM and b     Z  ModRM and z       t  ModRM, and for `test` an immediate
//   w  16 bits       e  24 bits         d  32 bits           D  ModRM and d          W  ModRM and w
//   r  nothing, and the opcode names a register              x  invalid              p  a prefix or escape
static const char ONE_BYTE_SHAPES[] = "mmmmbzxxmmmmbzxp"
                                      "mmmmbzxxmmmmbzxx"
                                      "mmmmbzpxmmmmbzpx"
                                      "mmmmbzpxmmmmbzpx"
                                      "pppppppppppppppp"
                                      "rrrrrrrrrrrrrrrr"
                                      "xxpmppppzZbB...."
                                      "bbbbbbbbbbbbbbbb"
                                      "BZxBmmmmmmmmmmmm"
                                      "rrrrrrrr..x....."
                                      "oooo....bz......"
                                      "bbbbbbbbvvvvvvvv"
                                      "BBw.ppBZe.w..bx."
                                      "mmmmxxx.mmmmmmmm"
                                      "bbbbbbbbddxb...."
                                      "p.pp..tt......mm";
static const char TWO_BYTE_SHAPES[] = "mmmmx.....x.xm.B"
                                      "mmmmmmmmmmmmmmmm"
                                      "bbbbxxxxmmmmmmmm"
                                      "......x.pxpxxxxx"
                                      "mmmmmmmmmmmmmmmm"
                                      "mmmmmmmmmmmmmmmm"
                                      "mmmmmmmmmmmmmmmm"
                                      "BBBBmmm.mmxxmmmm"
                                      "dddddddddddddddd"
                                      "mmmmmmmmmmmmmmmm"
                                      "...mBmmm...mBmmm"
                                      "mmmmmmmmmmBmmmmm"
                                      "mmBmBBBmrrrrrrrr"
                                      "mmmmmmmmmmmmmmmm"
                                      "mmmmmmmmmmmmmmmm"
                                      "mmmmmmmmmmmmmmmm";

enum {
    MAP_ONE_BYTE,
    MAP_0F,
    MAP_0F38,
    MAP_0F3A,
    MAP_APX,
    MAP_HALF_FLOAT,
    MAP_HALF_FLOAT_2,
    MAP_XOP_8 = 8,
    MAP_XOP_9,
    MAP_XOP_10,
};

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

typedef struct {
    const uint8_t *start, *next;
    Instruction *instruction;
    unsigned rex, map;
    unsigned modrm_reg; // without its extension
    bool has_short_operand, has_repne, has_gs;
    bool is_vector; // VEX, EVEX or XOP
} Decoder;

static void read_prefixes(Decoder *decoder)
{
    for (; decoder->next < decoder->start + MAX_INSTRUCTION_SIZE; decoder->next++) {
        uint8_t byte = *decoder->next;
        if (ONE_BYTE_SHAPES[byte] != 'p' || byte == 0x0f || byte == 0x62 || byte == 0xc4 || byte == 0xc5)
            return;

        // A REX counts only right before the opcode.
        decoder->rex = byte >> 4 == 4 ? byte : 0;
        decoder->has_short_operand |= byte == 0x66;
        decoder->has_repne |= byte == 0xf2;
        decoder->has_gs |= byte == 0x65;
        decoder->instruction->has_fs |= byte == 0x64;
        decoder->instruction->has_short_address |= byte == 0x67;
    }
}

// Reads what follows the first byte of a VEX, EVEX or XOP prefix, in which registers are stored inverted.
static void read_vector_prefix(Decoder *decoder, uint8_t escape)
{
    unsigned first = *decoder->next++, with_register = first;
    if (escape == 0xc5) {
        decoder->rex = ~first >> 5 & REX_R;
        decoder->map = MAP_0F;
    } else {
        decoder->rex = ~first >> 5 & (REX_R | REX_X | REX_B);
        decoder->map = first & (escape == 0x62 ? 7 : 31);
        with_register = *decoder->next++;
    }

    decoder->next += escape == 0x62;
    decoder->instruction->registers |= (uint16_t)(1 << (~with_register >> 3 & 15));
    decoder->is_vector = true;
}

static char vector_shape(unsigned map, uint8_t opcode)
{
    switch (map) {
    case MAP_0F:
        if (opcode == 0x77) // vzeroupper
            return '.';
        return TWO_BYTE_SHAPES[opcode] == 'B' ? 'B' : 'm';
    case MAP_0F38:
    case MAP_HALF_FLOAT:
    case MAP_HALF_FLOAT_2:
    case MAP_XOP_9:
        return 'm';
    case MAP_0F3A:
    case MAP_XOP_8:
        return 'B';
    case MAP_XOP_10:
        return 'D';
    default:
        return 'x';
    }
}

// Returns the opcode's shape.
static char read_opcode(Decoder *decoder)
{
    uint8_t *opcode = &decoder->instruction->opcode;
    *opcode = *decoder->next++;

    bool is_xop = *opcode == 0x8f && (*decoder->next & 31) >= MAP_XOP_8;
    if (*opcode == 0xc4 || *opcode == 0xc5 || *opcode == 0x62 || is_xop) {
        read_vector_prefix(decoder, *opcode);
        *opcode = *decoder->next++;
        return vector_shape(decoder->map, *opcode);
    }
    if (*opcode != 0x0f)
        return ONE_BYTE_SHAPES[*opcode];

    *opcode = *decoder->next++;
    if (*opcode == 0x38 || *opcode == 0x3a) {
        decoder->map = *opcode == 0x38 ? MAP_0F38 : MAP_0F3A;
        *opcode = *decoder->next++;
        return decoder->map == MAP_0F38 ? 'm' : 'B';
    }

    decoder->map = MAP_0F;
    if (*opcode == 0x78 && (decoder->has_short_operand || decoder->has_repne)) // AMD's extrq and insertq
        return 'W';
    return TWO_BYTE_SHAPES[*opcode];
}

static void name_register(Decoder *decoder, unsigned field, unsigned extension_bit)
{
    decoder->instruction->registers |=
        (uint16_t)(1 << ((field & 7) + (decoder->rex & extension_bit ? 8 : 0)));
}

static int32_t read_32_bits(const uint8_t *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static void read_modrm(Decoder *decoder)
{
    Instruction *instruction = decoder->instruction;
    instruction->modrm_offset = (uint8_t)(decoder->next - decoder->start);
    unsigned modrm = *decoder->next++, mod = modrm >> 6, base = modrm & 7;
    decoder->modrm_reg = modrm >> 3 & 7;
    name_register(decoder, decoder->modrm_reg, REX_R);

    instruction->has_memory_operand = mod != 3;
    if (mod == 0 && base == RBP) {
        instruction->is_rip_relative = true;
        instruction->displacement = read_32_bits(decoder->next);
    } else if (mod != 3 && base == RSP) {
        unsigned sib = *decoder->next++;
        name_register(decoder, sib >> 3, REX_X);
        base = sib & 7;
    }

    bool has_base = mod != 0 || base != RBP;
    if (has_base)
        name_register(decoder, base, REX_B);
    if (mod == 2 || !has_base)
        decoder->next += 4;
    else if (mod == 1)
        decoder->next += 1;
}

static unsigned immediate_size(const Decoder *decoder, char shape)
{
    unsigned operand_size = decoder->has_short_operand && !(decoder->rex & REX_W) ? 2 : 4;
    switch (shape) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
    case 'W':
        return 2;
    case 'e':
        return 3;
    case 'd':
    case 'D':
        return 4;
    case 'z':
    case 'Z':
        return operand_size;
    case 'v':
        return decoder->rex & REX_W ? 8 : operand_size;
    case 'o':
        return decoder->instruction->has_short_address ? 4 : 8;
    case 't':
        if (decoder->modrm_reg > 1)
            return 0;
        return decoder->instruction->opcode == 0xf6 ? 1 : operand_size;
    default:
        return 0;
    }
}

static Flow group_5_flow(const Decoder *decoder)
{
    switch (decoder->modrm_reg) {
    case 2:
        return FLOW_INDIRECT_CALL;
    case 4:
        return FLOW_INDIRECT_JUMP;
    case 3:
    case 5:
        return decoder->instruction->has_memory_operand ? FLOW_UNSUPPORTED : FLOW_INVALID;
    default:
        return FLOW_NEXT;
    }
}

static Flow one_byte_flow(const Decoder *decoder)
{
    const Instruction *instruction = decoder->instruction;
    switch (instruction->opcode) {
    case 0x70 ... 0x7f:
        return FLOW_CONDITIONAL;
    case 0x8e: // mov to a segment register
        return decoder->modrm_reg == 5 ? FLOW_UNSUPPORTED : FLOW_NEXT;
    case 0x9d:
        return FLOW_POP_FLAGS;
    case 0xa0 ... 0xa7: // moves and string instructions, with no ModRM
    case 0xac ... 0xad:
    case 0xd7:
        return decoder->has_gs ? FLOW_UNSUPPORTED : FLOW_NEXT;
    case 0xc2 ... 0xc3:
        return FLOW_RETURN;
    case 0xc7:
        return decoder->start[instruction->modrm_offset] == 0xf8 ? FLOW_TRANSACTION : FLOW_NEXT;
    case 0xca ... 0xcb: // far returns
    case 0xcf:
        return FLOW_UNSUPPORTED;
    case 0xcc:
        return FLOW_BREAKPOINT;
    case 0xcd:
        if (instruction->immediate == 3)
            return FLOW_BREAKPOINT;
        return (uint8_t)instruction->immediate == 0x80 ? FLOW_SYSCALL_32 : FLOW_FAULT;
    case 0xe0 ... 0xe3:
        return FLOW_COUNTED;
    case 0xe8:
        return FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case 0xf4:
        return FLOW_FAULT;
    case 0xff:
        return group_5_flow(decoder);
    default:
        return FLOW_NEXT;
    }
}

static Flow two_byte_flow(const Decoder *decoder)
{
    switch (decoder->instruction->opcode) {
    case 0x05:
        return FLOW_SYSCALL;
    case 0x0b:
        return FLOW_FAULT;
    case 0x34: // sysenter
    case 0xa9: // pop gs
    case 0xb5: // lgs
        return FLOW_UNSUPPORTED;
    case 0x80 ... 0x8f:
        return FLOW_CONDITIONAL;
    case 0xae: { // rdgsbase and wrgsbase
        bool is_gs_base = decoder->modrm_reg == 1 || decoder->modrm_reg == 3;
        return is_gs_base && !decoder->instruction->has_memory_operand ? FLOW_UNSUPPORTED : FLOW_NEXT;
    }
    default:
        return FLOW_NEXT;
    }
}

static Flow flow_of(const Decoder *decoder, char shape)
{
    const Instruction *instruction = decoder->instruction;
    bool is_rex2 = !decoder->is_vector && decoder->map == MAP_ONE_BYTE && instruction->opcode == 0xd5;
    if (is_rex2 || decoder->map == MAP_APX || (decoder->has_gs && instruction->has_memory_operand))
        return FLOW_UNSUPPORTED;
    if (shape == 'x' || instruction->size > MAX_INSTRUCTION_SIZE)
        return FLOW_INVALID;
    if (decoder->is_vector || decoder->map > MAP_0F)
        return FLOW_NEXT;
    return decoder->map == MAP_0F ? two_byte_flow(decoder) : one_byte_flow(decoder);
}

// True for add, or, and, sub, xor, cmp and test. Of the eight arithmetic operations, adc and sbb read a flag.
static bool overwrites_flags(const Decoder *decoder)
{
    if (decoder->map != MAP_ONE_BYTE)
        return false;

    unsigned opcode = decoder->instruction->opcode;
    if (opcode < 0x40 || (opcode >= 0x80 && opcode <= 0x83)) {
        unsigned operation = opcode < 0x40 ? opcode >> 3 : decoder->modrm_reg;
        return operation != 2 && operation != 3;
    }

    unsigned pair = opcode & ~1u;
    return pair == 0x84 || pair == 0xa8 || (pair == 0xf6 && decoder->modrm_reg == 0);
}

// True for the commonest moves, and for push, pop, lea and nop.
static bool ignores_flags(const Decoder *decoder)
{
    unsigned opcode = decoder->instruction->opcode;
    if (decoder->map == MAP_0F && !decoder->is_vector) // movzx and movsx, a long nop, or endbr64
        return (opcode & ~9u) == 0xb6 || opcode == 0x1f || (opcode == 0x1e && decoder->modrm_reg == 7);

    return decoder->map == MAP_ONE_BYTE &&
           ((opcode >= 0x50 && opcode <= 0x63) || (opcode >= 0x88 && opcode <= 0x8d) || opcode == 0x90 ||
            opcode >> 4 == 0xb);
}

static FlagUse flag_use_of(const Decoder *decoder)
{
    if (decoder->instruction->flow != FLOW_NEXT)
        return FLAGS_UNKNOWN;
    if (overwrites_flags(decoder))
        return FLAGS_OVERWRITTEN;
    return ignores_flags(decoder) ? FLAGS_IGNORED : FLAGS_UNKNOWN;
}

bool instruction_decode(const uint8_t *bytes, size_t available, Instruction *instruction)
{
    *instruction = (Instruction){0};
    Decoder decoder = {.start = bytes, .next = bytes, .instruction = instruction};
    read_prefixes(&decoder);
    char shape = read_opcode(&decoder);
    instruction->base_extension = decoder.rex & REX_B ? 8 : 0;
    instruction->index_extension = decoder.rex & REX_X ? 8 : 0;

    bool is_move_immediate = decoder.map == MAP_ONE_BYTE && instruction->opcode >> 4 == 0xb;
    if (shape == 'm' || shape == 't' || (shape >= 'A' && shape <= 'Z'))
        read_modrm(&decoder);
    else if (shape == 'r' || is_move_immediate)
        name_register(&decoder, instruction->opcode, REX_B);

    unsigned size = immediate_size(&decoder, shape);
    if (size == 1)
        instruction->immediate = (int32_t)(int8_t)decoder.next[0];
    else if (size == 2)
        instruction->immediate = decoder.next[0] | decoder.next[1] << 8;
    else if (size == 4)
        instruction->immediate = read_32_bits(decoder.next);

    instruction->size = (uint8_t)(decoder.next + size - bytes);
    instruction->flow = flow_of(&decoder, shape);
    instruction->flag_use = flag_use_of(&decoder);
    return instruction->size <= available;
}
