#include "decode/x86/stand_in.h"

#include "decode/bytes.h"

#include <glib.h>

enum {
    PREFIX_REX = 0x40,
    PREFIX_EVEX = 0x62,
    PREFIX_VEX3 = 0xc4,
    PREFIX_REX2 = 0xd5,
    PREFIX_F2 = 0xf2,
    PREFIX_F3 = 0xf3,
    ESCAPE = 0x0f,
    OPCODE_MOV = 0x8b, // has a ModRM byte and no immediate
    OPCODE_JMPABS = 0xa1,
};

// Bits of the prefixes' payloads.
enum {
    REX2_MAP_1 = 0x80, // the opcode is one that would follow 0F
    REX2_WIDE = 0x08,
    REX2_REX_BITS = 0x0f,
    VEX_MAP_MASK = 0x1f,
    EVEX_MAP_MASK = 0x07,
    EVEX_WIDE = 0x80,
    EVEX_PREFIX_MASK = 0x03,
    EVEX_PREFIX_66 = 0x01,
};

enum {
    MAP_APX = 4, // the general-purpose instructions, with more registers or a third operand
    MAP_MSR = 7, // rdmsr and the like, with the register's number as a 32-bit immediate
};

// Makes the stand-in from `head`, and then from as much of `tail` as fits.
static void fill(StandIn *stand_in, const uint8_t *head, size_t head_size, Bytes tail, size_t extra_length)
{
    *stand_in = (StandIn){.extra_length = extra_length};
    memcpy(stand_in->bytes, head, head_size);
    bytes_copy(&tail, stand_in->bytes + head_size,
               MIN(bytes_left(&tail), sizeof stand_in->bytes - head_size));
}

bool stand_in_is_jmpabs(const uint8_t *bytes, size_t size)
{
    return size >= 3 && bytes[0] == PREFIX_REX2 && !(bytes[1] & (REX2_MAP_1 | REX2_WIDE)) &&
           bytes[2] == OPCODE_JMPABS;
}

// A REX2 prefix is a REX with more register bits, and one bit in place of the escape byte.
static void replace_rex2(StandIn *stand_in, Bytes prefixes, Bytes rest)
{
    uint8_t payload = bytes_u8(&rest), head[sizeof stand_in->bytes];
    size_t size = MIN(bytes_left(&prefixes), sizeof head - 2);
    bytes_copy(&prefixes, head, size);
    head[size++] = PREFIX_REX | (payload & REX2_REX_BITS);
    if (payload & REX2_MAP_1)
        head[size++] = ESCAPE;
    fill(stand_in, head, size, rest, payload & REX2_MAP_1 ? 0 : 1);
}

// `full_size` is that of an immediate as wide as the operands, which is never more than 32 bits.
static size_t apx_immediate_size(uint8_t opcode, uint8_t modrm, size_t full_size)
{
    bool is_test = (modrm >> 3 & 7) < 2; // of the instructions at F6 and F7, only `test` has an immediate
    switch (opcode) {
    case 0x24: // shld
    case 0x2c: // shrd
    case 0x6b: // imul
    case 0x80: // add, cmp and the like
    case 0x83:
    case 0xc0: // shifts
    case 0xc1:
        return 1;
    case 0x69:
    case 0x81:
        return full_size;
    case 0xf6:
        return is_test ? 1 : 0;
    case 0xf7:
        return is_test ? full_size : 0;
    default:
        return 0;
    }
}

// In the maps from 4 on, every instruction is plain and has a ModRM byte, so a `mov` measures its operand.
static bool replace_new_map(StandIn *stand_in, size_t prefixes, bool is_evex, Bytes rest)
{
    size_t head_size = is_evex ? 4 : 3;
    unsigned map = bytes_u8(&rest) & (is_evex ? EVEX_MAP_MASK : VEX_MAP_MASK);
    uint8_t sizes = bytes_u8(&rest);
    bytes_skip(&rest, head_size - 3);
    uint8_t opcode = bytes_u8(&rest);
    if (map < MAP_APX || map > MAP_MSR)
        return false;

    size_t immediate = map == MAP_MSR ? sizeof(uint32_t) : 0;
    if (is_evex && map == MAP_APX) {
        bool is_16_bit = (sizes & (EVEX_WIDE | EVEX_PREFIX_MASK)) == EVEX_PREFIX_66;
        immediate = apx_immediate_size(opcode, (uint8_t)bytes_peek(&rest), is_16_bit ? 2 : 4);
    }
    fill(stand_in, (const uint8_t[]){OPCODE_MOV}, 1, rest, prefixes + head_size + immediate);
    return true;
}

// FRED's eretu and erets, and uiret. Without their prefix, the same bytes are other instructions.
static bool is_new_far_return(uint8_t prefix, Bytes rest)
{
    uint8_t opcode = bytes_u8(&rest), modrm = bytes_u8(&rest);
    if (opcode != 0x01)
        return false;
    return (modrm == 0xca && (prefix == PREFIX_F2 || prefix == PREFIX_F3)) ||
           (modrm == 0xec && prefix == PREFIX_F3);
}

bool stand_in_make(const uint8_t *bytes, size_t size, size_t prefixes, StandIn *stand_in)
{
    static const uint8_t jump_to_rax[] = {0xff, 0xe0}, vmresume[] = {ESCAPE, 0x01, 0xc3};
    Bytes rest = bytes_of(bytes, size);
    Bytes prefix_bytes = bytes_cut(&rest, prefixes);

    // PT reports the target of a JMPABS with a TIP, as for an indirect jump.
    if (stand_in_is_jmpabs(rest.at, bytes_left(&rest))) {
        fill(stand_in, jump_to_rax, sizeof jump_to_rax, rest, prefixes + JMPABS_LENGTH - sizeof jump_to_rax);
        return true;
    }

    uint8_t first = bytes_u8(&rest);
    if (first == PREFIX_REX2) {
        replace_rex2(stand_in, prefix_bytes, rest);
        return true;
    }
    if (first == ESCAPE && prefixes > 0 && is_new_far_return(bytes[prefixes - 1], rest)) {
        fill(stand_in, vmresume, sizeof vmresume, rest, prefixes);
        return true;
    }
    if (first == PREFIX_EVEX || first == PREFIX_VEX3)
        return replace_new_map(stand_in, prefixes, first == PREFIX_EVEX, rest);
    return false;
}
