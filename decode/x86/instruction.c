#include "decode/x86/instruction.h"

#include "decode/x86/stand_in.h"

#include <intel-pt.h>
#include <stdatomic.h>
#include <string.h>

// libipt decodes instructions only along a trace, so it gets one that says "tracing is at MADE_UP_IP".
#define MADE_UP_IP 0x1000
#define MODE_COUNT 3

struct InstructionReader {
    struct pt_insn_decoder *decoders[MODE_COUNT];
    uint8_t traces[MODE_COUNT][32]; // the made-up trace of each decoder
    const uint8_t *bytes;           // the instruction that libipt is being asked about
    size_t size;
};

// An instruction's class and length in one byte, the length in the low bits. 0 for no instruction.
typedef uint8_t Shape;
#define SHAPE_LENGTH_BITS 4

// The shape of most 64-bit instructions follows from a few bits of their first bytes, so libipt is asked
// once for each pattern of those bits.
#define PATTERN_BITS 22
#define NO_PATTERN UINT32_MAX
static _Atomic Shape known_shapes[1 << PATTERN_BITS];

static int read_memory(uint8_t *buffer, size_t size, const struct pt_asid *asid G_GNUC_UNUSED, uint64_t ip,
                       void *context)
{
    const InstructionReader *reader = context;
    if (ip != MADE_UP_IP)
        return -pte_nomap;

    size = MIN(size, reader->size);
    memcpy(buffer, reader->bytes, size);
    return (int)size;
}

static struct pt_insn_decoder *decoder_new(InstructionReader *reader, ExecutionMode mode)
{
    const struct pt_packet packets[] = {
        {.type = ppt_psb},
        {.type = ppt_mode,
         .payload.mode = {.leaf = pt_mol_exec,
                          .bits.exec = {.csl = mode == MODE_64_BIT, .csd = mode == MODE_32_BIT}}},
        {.type = ppt_fup, .payload.ip = {.ipc = pt_ipc_sext_48, .ip = MADE_UP_IP}},
        {.type = ppt_psbend},
        {.type = ppt_tnt_8, .payload.tnt = {.bit_size = 1}}, // or the trace would end before the instruction
    };

    struct pt_config config;
    pt_config_init(&config);
    config.begin = reader->traces[mode];
    config.end = config.begin + sizeof reader->traces[mode];
    struct pt_encoder *encoder = pt_alloc_encoder(&config);
    for (size_t i = 0; i < G_N_ELEMENTS(packets); i++)
        pt_enc_next(encoder, &packets[i]);
    pt_free_encoder(encoder);

    struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
    pt_image_set_callback(pt_insn_get_image(decoder), read_memory, reader);
    return decoder;
}

InstructionReader *instruction_reader_new(void)
{
    return g_new0(InstructionReader, 1);
}

void instruction_reader_free(InstructionReader *reader)
{
    if (!reader)
        return;
    for (size_t mode = 0; mode < MODE_COUNT; mode++)
        pt_insn_free_decoder(reader->decoders[mode]);
    g_free(reader);
}

static inline bool is_prefix(uint8_t byte, ExecutionMode mode)
{
    static const bool legacy[256] = {
        [0x26] = true, [0x2e] = true, [0x36] = true, [0x3e] = true, [0x64] = true, [0x65] = true,
        [0x66] = true, [0x67] = true, [0xf0] = true, [0xf2] = true, [0xf3] = true};
    return legacy[byte] || (mode == MODE_64_BIT && byte >> 4 == 4);
}

static size_t prefix_length(const uint8_t *bytes, size_t length, ExecutionMode mode)
{
    size_t at = 0;
    while (at + 1 < length && is_prefix(bytes[at], mode))
        at++;
    return at;
}

static InstructionClass class_of(const struct pt_insn *insn, ExecutionMode mode)
{
    bool is_indirect = insn->raw[prefix_length(insn->raw, insn->size, mode)] == 0xff;
    switch (insn->iclass) {
    case ptic_call:
        return is_indirect ? INSTRUCTION_INDIRECT_CALL : INSTRUCTION_CALL;
    case ptic_jump:
        return is_indirect ? INSTRUCTION_INDIRECT_JUMP : INSTRUCTION_JUMP;
    case ptic_cond_jump:
        return INSTRUCTION_CONDITIONAL;
    case ptic_return:
        return INSTRUCTION_RETURN;
    case ptic_far_call:
        return INSTRUCTION_FAR_CALL;
    case ptic_far_return:
        return INSTRUCTION_FAR_RETURN;
    case ptic_far_jump:
        return INSTRUCTION_FAR_JUMP;
    case ptic_ptwrite:
        return INSTRUCTION_PTWRITE;
    default:
        return INSTRUCTION_PLAIN;
    }
}

static Shape make_shape(InstructionClass class, size_t length)
{
    return length <= pt_max_insn_size ? (Shape)(class << SHAPE_LENGTH_BITS | length) : 0;
}

static Shape ask_libipt(InstructionReader *reader, const uint8_t *bytes, size_t size, ExecutionMode mode)
{
    if (!reader->decoders[mode])
        reader->decoders[mode] = decoder_new(reader, mode);
    struct pt_insn_decoder *decoder = reader->decoders[mode];
    reader->bytes = bytes;
    reader->size = size;

    int status = pt_insn_sync_set(decoder, 0);
    while (status >= 0 && status & pts_event_pending) {
        struct pt_event event;
        status = pt_insn_event(decoder, &event, sizeof event);
    }

    // Following a branch fails for want of packets, but only after the instruction has been described.
    struct pt_insn insn = {0};
    pt_insn_next(decoder, &insn, sizeof insn);
    if (insn.iclass == ptic_error)
        return 0;

    return make_shape(class_of(&insn, mode), insn.size);
}

// Asks libipt, about a stand-in if the instruction is newer than libipt.
static Shape find_shape(InstructionReader *reader, const uint8_t *bytes, size_t size, ExecutionMode mode)
{
    StandIn stand_in;
    size_t prefixes = prefix_length(bytes, MIN(size, pt_max_insn_size), mode);
    if (mode != MODE_64_BIT || !stand_in_make(bytes, size, prefixes, &stand_in))
        return ask_libipt(reader, bytes, size, mode);

    Shape shape = ask_libipt(reader, stand_in.bytes, sizeof stand_in.bytes, mode);
    size_t length = shape % (1 << SHAPE_LENGTH_BITS) + stand_in.extra_length;
    if (!shape || length > size)
        return 0;
    return make_shape(shape >> SHAPE_LENGTH_BITS, length);
}

// The bits that decide the shape of a simple 64-bit instruction: at most one of the prefixes 66, F2 and F3;
// REX; an opcode of one or two bytes; ModRM; and whether SIB has a base. NO_PATTERN for other instructions.
static inline uint32_t pattern_of(const uint8_t *bytes)
{
    static const uint8_t prefixes[256] = {[0x66] = 1, [0xf2] = 2, [0xf3] = 3};
    static const bool extends_opcode[256] = {
        [0x62] = true, [0x8f] = true, [0xc4] = true, [0xc5] = true, [0xd5] = true};

    uint32_t prefix = prefixes[*bytes];
    bytes += prefix != 0;
    uint32_t has_rex = *bytes >> 4 == 4, is_wide = *bytes >> 3 == 9;
    bytes += has_rex;
    uint32_t is_escaped = *bytes == 0x0f;
    bytes += is_escaped;
    uint32_t opcode = bytes[0], modrm = bytes[1];
    bool has_third_byte = is_escaped && opcode >> 3 == 7; // 0F 38 to 0F 3F
    bool is_extended = !is_escaped && (is_prefix((uint8_t)opcode, MODE_64_BIT) || extends_opcode[opcode]);
    if (has_third_byte || is_extended)
        return NO_PATTERN;

    uint32_t has_no_base = ((modrm & 0xc7) == 4) & ((bytes[2] & 7) == 5);
    return prefix << 20 | has_no_base << 19 | is_wide << 18 | has_rex << 17 | is_escaped << 16 | opcode << 8 |
           modrm;
}

static inline Shape shape_of(InstructionReader *reader, const uint8_t *bytes, size_t size, ExecutionMode mode)
{
    uint32_t pattern = NO_PATTERN;
    if (mode == MODE_64_BIT && size >= pt_max_insn_size)
        pattern = pattern_of(bytes);
    if (pattern == NO_PATTERN)
        return find_shape(reader, bytes, size, mode);

    Shape shape = atomic_load_explicit(&known_shapes[pattern], memory_order_relaxed);
    if (!shape) {
        shape = find_shape(reader, bytes, size, mode);
        atomic_store_explicit(&known_shapes[pattern], shape, memory_order_relaxed);
    }
    return shape;
}

// In a direct branch, all that follows the opcode is the displacement.
static int32_t displacement_of(const uint8_t *bytes, size_t length, ExecutionMode mode)
{
    size_t at = prefix_length(bytes, length, mode);
    at += bytes[at] == 0x0f ? 2 : 1;

    uint32_t value = bytes[length - 1] & 0x80 ? UINT32_MAX : 0;
    for (size_t i = length; i > at; i--)
        value = value << 8 | bytes[i - 1];
    return (int32_t)value;
}

size_t instruction_read(InstructionReader *reader, const uint8_t *bytes, size_t size, ExecutionMode mode,
                        Instruction *instructions, size_t capacity)
{
    size_t count = 0;
    while (count < capacity && size) {
        Shape shape = shape_of(reader, bytes, size, mode);
        if (!shape)
            break;

        Instruction *it = &instructions[count++];
        *it = (Instruction){.length = shape % (1 << SHAPE_LENGTH_BITS), .class = shape >> SHAPE_LENGTH_BITS};
        if (it->class == INSTRUCTION_CONDITIONAL || it->class == INSTRUCTION_JUMP ||
            it->class == INSTRUCTION_CALL)
            it->displacement = displacement_of(bytes, it->length, mode);

        if (it->class != INSTRUCTION_PLAIN)
            break;
        bytes += it->length;
        size -= it->length;
    }
    return count;
}
