#include "decode/pt/packet_scan.h"

#include "decode/pt/clock.h"
#include "decode/pt/errata.h"
#include "decode/pt/gap.h"
#include "decode/x86/instruction.h"

#include <string.h>

enum {
    OPCODE_EXTENDED = 0x02,
    OPCODE_OVF_SECOND = 0xf3,
    OPCODE_MTC = 0x59,
    OPCODE_TIP = 0x0d,
    OPCODE_IP_MASK = 0x1f,
    LONGEST_HOT_PACKET = 9,
    BITS_PER_BYTE = 6,   // at most, in a TNT packet of either length
    STATUS_BYTES = 1024, // PSB+ is some 60 bytes, but may be padded
};

typedef struct {
    PacketScan *out;
    uint8_t *bit;
    PacketEvent *packet;
    struct pt_packet_decoder *decoder;
    const uint8_t *begin, *end;
    bool has_flow, cut_short;
    struct pt_errata errata;

    PtClock clock;
    uint64_t time;
    uint64_t last_ip;
    ExecutionMode mode, next_mode; // a MODE.Exec holds from the next target on
    PacketKind next_fup;           // what a FUP would mean now
    bool in_status;
    uint64_t status_ip; // held until PSBEND, as the time and the mode may come after it
} Reader;

// Per short TNT packet: its bits, oldest first, one to a byte, and their number in the top byte.
static uint64_t short_tnt[UINT8_MAX + 1];

static void *fill_short_tnt(void *unused G_GNUC_UNUSED)
{
    for (unsigned opcode = 4; opcode <= UINT8_MAX; opcode += 2) {
        unsigned count = g_bit_storage(opcode) - 2;
        short_tnt[opcode] = (uint64_t)count << 56;
        for (unsigned i = 0; i < count; i++)
            short_tnt[opcode] |= (uint64_t)(opcode >> (count - i) & 1) << (8 * i);
    }
    return NULL;
}

PacketScan *packet_scan_new(void)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, fill_short_tnt, NULL);
    PacketScan *packets = g_new0(PacketScan, 1);
    packets->scratch = g_byte_array_new();
    return packets;
}

void packet_scan_free(PacketScan *packets)
{
    if (!packets)
        return;
    g_free(packets->bits);
    g_free(packets->packets);
    g_byte_array_unref(packets->scratch);
    g_free(packets);
}

static uint32_t bits_so_far(const Reader *reader)
{
    return (uint32_t)(reader->bit - reader->out->bits);
}

static PacketEvent *add(Reader *reader, PacketKind kind, uint64_t value)
{
    *reader->packet =
        (PacketEvent){.value = value, .bit = bits_so_far(reader), .kind = kind, .mode = reader->mode};
    return reader->packet++;
}

// Takes back estimates that ran ahead of a time that is now known. The block's first time stands.
static void limit_times(Reader *reader, uint64_t limit)
{
    if (limit >= reader->time)
        return;
    PacketEvent *first = reader->out->packets;
    while (first->kind != PACKET_TIME)
        first++;
    reader->time = MAX(limit, first->value);
    for (PacketEvent *packet = reader->packet - 1;
         packet > first && (packet->kind != PACKET_TIME || packet->value > reader->time); packet--)
        if (packet->kind == PACKET_TIME)
            packet->value = reader->time;
}

static void add_time(Reader *reader, bool restarts)
{
    uint64_t now = pt_clock_now(&reader->clock);
    if (now == NO_TIME)
        return;
    limit_times(reader, now);
    reader->time = MAX(reader->time, now);
    // Of a row of times with nothing between them, only the first and the last say anything.
    PacketEvent *packet = reader->packet;
    if (packet - reader->out->packets >= 2 && packet[-1].kind == PACKET_TIME &&
        packet[-2].kind == PACKET_TIME && packet[-2].bit == bits_so_far(reader))
        reader->packet--;
    add(reader, PACKET_TIME, reader->time)->restarts = restarts;
}

static uint64_t expand_ip(uint64_t last, unsigned compression, uint64_t payload)
{
    static const uint64_t kept[8] = {[pt_ipc_update_16] = UINT64_MAX << 16,
                                     [pt_ipc_update_32] = UINT64_MAX << 32,
                                     [pt_ipc_update_48] = UINT64_MAX << 48};
    uint64_t merged = (last & kept[compression]) | (payload & ~kept[compression]);
    return compression == pt_ipc_sext_48 ? (uint64_t)((int64_t)(payload << 16) >> 16) : merged;
}

// Some CPUs send a FUP at a PSB (erratum BDM70) or after an overflow (APL12) although tracing is off.
// Only the TIP.PGE that follows shows it.
static void drop_false_sync(Reader *reader)
{
    PacketEvent *last = reader->packet;
    while (last > reader->out->packets && last[-1].kind == PACKET_TIME)
        last--;
    if (last == reader->out->packets || last[-1].kind != PACKET_SYNC || last[-1].bit != bits_so_far(reader))
        return;
    memmove(last - 1, last, (size_t)(reader->packet - last) * sizeof *last);
    reader->packet--;
}

static void take_ip_packet(Reader *reader, const struct pt_packet *raw)
{
    const struct pt_packet_ip *payload = &raw->payload.ip;
    uint64_t ip = 0;
    if (payload->ipc != pt_ipc_suppressed)
        ip = reader->last_ip = expand_ip(reader->last_ip, payload->ipc, payload->ip);
    PacketKind kind = raw->type == ppt_tip       ? PACKET_TARGET
                      : raw->type == ppt_tip_pge ? PACKET_ENABLE
                      : raw->type == ppt_tip_pgd ? PACKET_DISABLE
                      : reader->in_status        ? PACKET_SYNC
                                                 : reader->next_fup;
    reader->next_fup = PACKET_INTERRUPT;
    if (!reader->has_flow)
        return;
    if (kind == PACKET_SYNC && reader->in_status) {
        reader->status_ip = ip;
        return;
    }
    if (kind == PACKET_TARGET || kind == PACKET_ENABLE || kind == PACKET_SYNC)
        reader->mode = reader->next_mode;
    if (kind == PACKET_ENABLE)
        drop_false_sync(reader);
    if (payload->ipc != pt_ipc_suppressed || kind == PACKET_DISABLE)
        add(reader, kind, ip);
    else if (kind != PACKET_SYNC)
        add(reader, PACKET_GAP, GAP_BAD_PACKET);
}

static void take_mode(Reader *reader, const struct pt_packet_mode *mode)
{
    if (mode->leaf == pt_mol_exec)
        reader->next_mode = mode->bits.exec.csl   ? MODE_64_BIT
                            : mode->bits.exec.csd ? MODE_32_BIT
                                                  : MODE_16_BIT;
    else if (!reader->in_status)
        reader->next_fup = mode->bits.tsx.abrt   ? PACKET_TRANSACTION_ABORT
                           : mode->bits.tsx.intx ? PACKET_TRANSACTION_BEGIN
                                                 : PACKET_TRANSACTION_COMMIT;
}

static void end_status(Reader *reader)
{
    reader->mode = reader->in_status ? reader->next_mode : reader->mode;
    if (reader->status_ip != 0)
        add(reader, PACKET_SYNC, reader->status_ip);
    reader->status_ip = 0;
    reader->in_status = false;
}

static void take_packet(Reader *reader, const struct pt_packet *raw)
{
    switch (raw->type) {
    case ppt_tnt_8:
    case ppt_tnt_64:
        for (unsigned i = raw->payload.tnt.bit_size; i > 0 && reader->has_flow; i--)
            *reader->bit++ = raw->payload.tnt.payload >> (i - 1) & 1;
        break;
    case ppt_tip:
    case ppt_tip_pge:
    case ppt_tip_pgd:
    case ppt_fup:
        take_ip_packet(reader, raw);
        break;
    case ppt_mode:
        take_mode(reader, &raw->payload.mode);
        break;
    case ppt_psb:
        reader->in_status = true;
        break;
    case ppt_psbend:
        end_status(reader);
        break;
    case ppt_ovf:
        end_status(reader);
        add(reader, PACKET_GAP, GAP_OVERFLOW);
        reader->next_fup = PACKET_SYNC;
        break;
    case ppt_ptw:
        add(reader, PACKET_PTWRITE, raw->payload.ptw.payload);
        reader->next_fup = raw->payload.ptw.ip ? PACKET_SYNC : reader->next_fup;
        break;
    case ppt_exstop:
        reader->next_fup = raw->payload.exstop.ip ? PACKET_SYNC : reader->next_fup;
        break;
    case ppt_tsc:
        pt_clock_tsc(&reader->clock, raw->payload.tsc.tsc);
        add_time(reader, !reader->in_status);
        break;
    case ppt_tma:
        pt_clock_tma(&reader->clock, raw->payload.tma.ctc, raw->payload.tma.fc);
        break;
    case ppt_cbr:
        pt_clock_cbr(&reader->clock, raw->payload.cbr.ratio);
        break;
    case ppt_mtc:
        if (pt_clock_mtc(&reader->clock, raw->payload.mtc.ctc))
            add_time(reader, false);
        break;
    case ppt_cyc:
        if (pt_clock_cyc(&reader->clock, raw->payload.cyc.value))
            add_time(reader, false);
        break;
    default:
        break;
    }
}

// Erratum SKD007: an overflow can cut a CYC after its first byte, so that the OVF reads as the rest of it.
static bool is_cyc_cut_by_overflow(const Reader *reader, const uint8_t *at)
{
    return reader->errata.skd007 && reader->end - at >= 3 && (at[0] & 7) == 7 && at[1] == OPCODE_EXTENDED &&
           at[2] == OPCODE_OVF_SECOND;
}

static const uint8_t *read_with_libipt(Reader *reader, const uint8_t *at)
{
    if (is_cyc_cut_by_overflow(reader, at))
        return at + 1;
    struct pt_packet raw;
    pt_pkt_sync_set(reader->decoder, (uint64_t)(at - reader->begin));
    int size = pt_pkt_next(reader->decoder, &raw, sizeof raw);
    if (size > 0) {
        take_packet(reader, &raw);
        return at + size;
    }
    if (size == -pte_eos && reader->cut_short)
        return reader->end;
    add(reader, PACKET_GAP, GAP_BAD_PACKET);
    reader->next_fup = PACKET_INTERRUPT;
    return at + (*at == OPCODE_EXTENDED ? MIN(2, reader->end - at) : 1);
}

// Takes padding, short TNTs and TIPs, which are nearly all of a trace, until another packet comes.
static const uint8_t *read_branches(Reader *reader, const uint8_t *at, const uint8_t *end)
{
    // The payload's size by compression, a nibble each; 0 leaves the packet to libipt.
    const uint32_t payload_sizes = 0x08066420;
    uint8_t *bit = reader->bit;
    const uint8_t *bits = reader->out->bits;
    PacketEvent *packet = reader->packet;
    uint64_t ip = reader->last_ip;
    const uint8_t mode = reader->mode;
    while (at < end) {
        unsigned opcode = *at;
        if ((opcode & 1) == 0 && opcode != OPCODE_EXTENDED) {
            memcpy(bit, &short_tnt[opcode], sizeof *short_tnt);
            bit += short_tnt[opcode] >> 56;
            at++;
            continue;
        }
        unsigned size = payload_sizes >> (opcode >> 5) * 4 & 0xf;
        if ((opcode & OPCODE_IP_MASK) != OPCODE_TIP || size == 0)
            break;
        uint64_t payload;
        memcpy(&payload, at + 1, sizeof payload);
        ip = expand_ip(ip, opcode >> 5, payload);
        *packet++ =
            (PacketEvent){.value = ip, .bit = (uint32_t)(bit - bits), .kind = PACKET_TARGET, .mode = mode};
        at += 1 + size;
    }
    reader->bit = bit;
    reader->packet = packet;
    reader->last_ip = ip;
    return at;
}

static void read_packets(Reader *reader)
{
    const uint8_t *hot_end = reader->end - MIN(reader->end - reader->begin, LONGEST_HOT_PACKET);
    for (const uint8_t *at = reader->begin; at < reader->end;) {
        if (reader->has_flow && !reader->in_status && reader->mode == reader->next_mode &&
            reader->next_fup == PACKET_INTERRUPT)
            at = read_branches(reader, at, hot_end);
        if (at < hot_end && *at == OPCODE_MTC) {
            if (pt_clock_mtc(&reader->clock, at[1]))
                add_time(reader, false);
            at += 2;
        } else if (at < reader->end) {
            at = read_with_libipt(reader, at);
        }
    }
}

static struct pt_packet_decoder *new_packet_decoder(const uint8_t *bytes, size_t size)
{
    struct pt_config config = {
        .size = sizeof config, .begin = (uint8_t *)bytes, .end = (uint8_t *)bytes + size};
    struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
    g_assert(decoder);
    pt_pkt_sync_set(decoder, 0);
    return decoder;
}

PsbStatus packet_scan_read_status(const PtConfig *config, const PtStream *stream, uint64_t offset)
{
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    size_t size = MIN(STATUS_BYTES, stream->size - offset);
    struct pt_packet_decoder *decoder = new_packet_decoder(psb_bytes(stream, offset, size, scratch), size);
    PtClock clock = {.config = config, .reference = psb_piece_at(stream, offset)->reference_tsc};
    uint64_t address = 0;
    struct pt_packet raw;
    while (pt_pkt_next(decoder, &raw, sizeof raw) > 0 && raw.type != ppt_psbend && raw.type != ppt_ovf) {
        if (raw.type == ppt_tsc)
            pt_clock_tsc(&clock, raw.payload.tsc.tsc);
        else if (raw.type == ppt_fup && raw.payload.ip.ipc != pt_ipc_suppressed)
            address = expand_ip(0, raw.payload.ip.ipc, raw.payload.ip.ip);
    }
    pt_pkt_free_decoder(decoder);
    return (PsbStatus){.time = pt_clock_now(&clock), .address = address};
}

static void reserve(PacketScan *packets, size_t bytes)
{
    if (bytes <= packets->capacity)
        return;
    g_free(packets->bits);
    g_free(packets->packets);
    packets->capacity = bytes + bytes / 2;
    packets->bits = g_malloc(packets->capacity * BITS_PER_BYTE + sizeof *short_tnt);
    packets->packets = g_new(PacketEvent, packets->capacity + 2);
}

static void read_end(Reader *reader, const PtConfig *config, const PtStream *stream, const PsbBlock *block)
{
    PsbStatus next = {0};
    if (block->next != NO_OFFSET)
        next = packet_scan_read_status(config, stream, block->next);
    if (next.time != NO_TIME)
        limit_times(reader, next.time);
    reader->out->end_time = next.time == NO_TIME ? END_OF_TIME : MAX(next.time, reader->time);
    if (block->size > MAX_BLOCK_BYTES)
        add(reader, PACKET_GAP, GAP_OVERSIZED);
    else if (!block->continues && (block->offset + block->size < stream->size || stream->ends_in_loss))
        add(reader, PACKET_GAP, GAP_LOST_TRACE);
    add(reader, PACKET_END, reader->cut_short ? 0 : next.address);
}

void packet_scan_read(PacketScan *packets, const PtConfig *config, const PtStream *stream,
                      const PsbBlock *block)
{
    size_t size = MIN(block->size, MAX_BLOCK_BYTES);
    reserve(packets, size);
    const uint8_t *bytes = psb_bytes(stream, block->offset, size, packets->scratch);
    Reader reader = {
        .out = packets,
        .bit = packets->bits,
        .packet = packets->packets,
        .decoder = new_packet_decoder(bytes, size),
        .begin = bytes,
        .end = bytes + size,
        .has_flow = config->has_flow,
        .cut_short = !block->continues || size < block->size,
        .errata = errata_of(config->cpu),
        .clock = {.config = config, .reference = psb_piece_at(stream, block->offset)->reference_tsc},
        .next_fup = PACKET_INTERRUPT,
    };
    read_packets(&reader);
    read_end(&reader, config, stream, block);
    pt_pkt_free_decoder(reader.decoder);
    packets->bit_count = bits_so_far(&reader);
    packets->packet_count = (uint32_t)(reader.packet - packets->packets);
}
