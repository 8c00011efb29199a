#include "decode/pt/recent_packets.h"

enum {
    OPCODE_EXTENDED = 0x02,
    OPCODE_TRIG = 0xd9,
    BIP_MASK = 0x07,
    BIP_BITS = 0x04,
    BIP_ID_SHIFT = 3,
};

// The second bytes of extended opcodes.
enum {
    EXTENDED_CFE = 0x13,
    EXTENDED_BEP = 0x33,
    EXTENDED_EVD = 0x53,
    EXTENDED_BBP = 0x63,
    EXTENDED_TMA = 0x73,
    EXTENDED_BEP_WITH_FUP = 0xb3,
};

// Bits of the byte after the opcode.
enum {
    TYPE_MASK = 0x1f,
    FUP_FOLLOWS = 0x80,     // CFE and TRIG
    BBP_SHORT_ITEMS = 0x80, // of four bytes, not eight
    TRIG_HAS_COUNT = 0x40,  // two bytes of instruction count follow
};

#define TMA_FAST_COUNTER_BITS 9

static RecentPacket read_block_begin(RecentContext *context, Bytes *bytes)
{
    uint8_t flags = bytes_u8(bytes);
    context->item_size = flags & BBP_SHORT_ITEMS ? sizeof(uint32_t) : sizeof(uint64_t);
    return (RecentPacket){.kind = RECENT_BBP, .type = flags & TYPE_MASK};
}

static RecentPacket read_block_item(const RecentContext *context, uint8_t header, Bytes *bytes)
{
    uint64_t value = context->item_size == sizeof(uint32_t) ? bytes_u32(bytes) : bytes_u64(bytes);
    return (RecentPacket){.kind = RECENT_BIP, .type = header >> BIP_ID_SHIFT, .value = value};
}

static RecentPacket read_event(Bytes *bytes)
{
    uint8_t flags = bytes_u8(bytes), vector = bytes_u8(bytes);
    return (RecentPacket){
        .kind = RECENT_CFE, .type = flags & TYPE_MASK, .owns_fup = flags & FUP_FOLLOWS, .value = vector};
}

static RecentPacket read_event_data(Bytes *bytes)
{
    uint8_t flags = bytes_u8(bytes);
    return (RecentPacket){.kind = RECENT_EVD, .type = flags & TYPE_MASK, .value = bytes_u64(bytes)};
}

static RecentPacket read_trigger(Bytes *bytes)
{
    uint8_t flags = bytes_u8(bytes), triggers = bytes_u8(bytes);
    if (flags & TRIG_HAS_COUNT)
        bytes_u16(bytes);
    return (RecentPacket){.kind = RECENT_TRIG, .owns_fup = flags & FUP_FOLLOWS, .value = triggers};
}

// The corruption shows only in the reserved bits. A TMA without any is left to libipt.
static RecentPacket read_broken_tma(Bytes *bytes)
{
    bytes_u16(bytes); // the crystal count
    uint8_t reserved = bytes_u8(bytes);
    uint16_t fast_counter = bytes_u16(bytes);
    if (!reserved && fast_counter >> TMA_FAST_COUNTER_BITS == 0)
        return (RecentPacket){.kind = RECENT_NONE};

    bytes_u8(bytes);
    return (RecentPacket){.kind = RECENT_BROKEN_TMA};
}

static RecentPacket read_extended(RecentContext *context, Bytes *bytes)
{
    uint8_t opcode = bytes_u8(bytes);
    switch (opcode) {
    case EXTENDED_BBP:
        return read_block_begin(context, bytes);
    case EXTENDED_BEP:
    case EXTENDED_BEP_WITH_FUP:
        return (RecentPacket){.kind = RECENT_BEP, .owns_fup = opcode == EXTENDED_BEP_WITH_FUP};
    case EXTENDED_CFE:
        return read_event(bytes);
    case EXTENDED_EVD:
        return read_event_data(bytes);
    default:
        if (opcode == EXTENDED_TMA && context->has_skz84)
            return read_broken_tma(bytes);
        return (RecentPacket){.kind = RECENT_NONE};
    }
}

RecentPacket recent_packet_read(RecentContext *context, Bytes bytes)
{
    const uint8_t *start = bytes.at;
    uint8_t opcode = bytes_u8(&bytes);
    RecentPacket packet = {.kind = RECENT_NONE};
    if (opcode == OPCODE_EXTENDED)
        packet = read_extended(context, &bytes);
    else if (opcode == OPCODE_TRIG)
        packet = read_trigger(&bytes);
    else if (context->item_size && (opcode & BIP_MASK) == BIP_BITS)
        packet = read_block_item(context, opcode, &bytes);

    if (packet.kind == RECENT_NONE)
        return packet;
    if (packet.kind == RECENT_BEP || packet.kind == RECENT_CFE || packet.kind == RECENT_EVD)
        context->item_size = 0;
    if (bytes.failed)
        packet.kind = RECENT_CUT;
    packet.size = (uint8_t)(bytes.at - start);
    return packet;
}

void recent_packet_saw_other(RecentContext *context, enum pt_packet_type type)
{
    switch (type) {
    case ppt_pad:
    case ppt_tsc:
    case ppt_tma:
    case ppt_mtc:
    case ppt_cyc:
    case ppt_cbr:
    case ppt_fup:
    case ppt_mnt:
    case ppt_exstop:
    case ppt_pwre:
    case ppt_pwrx:
        break; // these may come within a block
    default:
        context->item_size = 0;
    }
}
