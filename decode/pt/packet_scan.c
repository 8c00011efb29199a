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
    Cues *out;
    uint8_t *bit;
    Cue *cue;
    struct pt_packet_decoder *decoder;
    const uint8_t *begin, *end;
    bool has_flow, cut_short;
    struct pt_errata errata;

    PtClock clock;
    uint64_t time;
    uint64_t last_ip;
    ExecutionMode mode, next_mode; // a MODE.Exec holds from the next target on
    CueKind next_fup;              // what a FUP would mean now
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

Cues *cues_new(void)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, fill_short_tnt, NULL);
    Cues *cues = g_new0(Cues, 1);
    cues->scratch = g_byte_array_new();
    return cues;
}

void cues_free(Cues *cues)
{
    if (!cues)
        return;
    g_free(cues->bits);
    g_free(cues->cues);
    g_byte_array_unref(cues->scratch);
    g_free(cues);
}

static uint32_t bits_so_far(const Reader *reader)
{
    return (uint32_t)(reader->bit - reader->out->bits);
}

static Cue *add(Reader *reader, CueKind kind, uint64_t value)
{
    *reader->cue = (Cue){.value = value, .bit = bits_so_far(reader), .kind = kind, .mode = reader->mode};
    return reader->cue++;
}

// Takes back estimates that ran ahead of a time that is now known. The block's first time stands.
static void limit_times(Reader *reader, uint64_t limit)
{
    if (limit >= reader->time)
        return;
    Cue *first = reader->out->cues;
    while (first->kind != CUE_TIME)
        first++;
    reader->time = MAX(limit, first->value);
    for (Cue *cue = reader->cue - 1; cue > first && (cue->kind != CUE_TIME || cue->value > reader->time);
         cue--)
        if (cue->kind == CUE_TIME)
            cue->value = reader->time;
}

static void add_time(Reader *reader, bool restarts)
{
    uint64_t now = pt_clock_now(&reader->clock);
    if (now == NO_TIME)
        return;
    limit_times(reader, now);
    reader->time = MAX(reader->time, now);
    // Of a row of times with nothing between them, only the first and the last say anything.
    Cue *cue = reader->cue;
    if (cue - reader->out->cues >= 2 && cue[-1].kind == CUE_TIME && cue[-2].kind == CUE_TIME &&
        cue[-2].bit == bits_so_far(reader))
        reader->cue--;
    add(reader, CUE_TIME, reader->time)->restarts = restarts;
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
    Cue *last = reader->cue;
    while (last > reader->out->cues && last[-1].kind == CUE_TIME)
        last--;
    if (last == reader->out->cues || last[-1].kind != CUE_SYNC || last[-1].bit != bits_so_far(reader))
        return;
    memmove(last - 1, last, (size_t)(reader->cue - last) * sizeof *last);
    reader->cue--;
}

static void take_ip_packet(Reader *reader, const struct pt_packet *packet)
{
    const struct pt_packet_ip *payload = &packet->payload.ip;
    uint64_t ip = 0;
    if (payload->ipc != pt_ipc_suppressed)
        ip = reader->last_ip = expand_ip(reader->last_ip, payload->ipc, payload->ip);
    CueKind kind = packet->type == ppt_tip       ? CUE_TARGET
                   : packet->type == ppt_tip_pge ? CUE_ENABLE
                   : packet->type == ppt_tip_pgd ? CUE_DISABLE
                   : reader->in_status           ? CUE_SYNC
                                                 : reader->next_fup;
    reader->next_fup = CUE_INTERRUPT;
    if (!reader->has_flow)
        return;
    if (kind == CUE_SYNC && reader->in_status) {
        reader->status_ip = ip;
        return;
    }
    if (kind == CUE_TARGET || kind == CUE_ENABLE || kind == CUE_SYNC)
        reader->mode = reader->next_mode;
    if (kind == CUE_ENABLE)
        drop_false_sync(reader);
    if (payload->ipc != pt_ipc_suppressed || kind == CUE_DISABLE)
        add(reader, kind, ip);
    else if (kind != CUE_SYNC)
        add(reader, CUE_GAP, GAP_BAD_PACKET);
}

static void take_mode(Reader *reader, const struct pt_packet_mode *mode)
{
    if (mode->leaf == pt_mol_exec)
        reader->next_mode = mode->bits.exec.csl   ? MODE_64_BIT
                            : mode->bits.exec.csd ? MODE_32_BIT
                                                  : MODE_16_BIT;
    else if (!reader->in_status)
        reader->next_fup = mode->bits.tsx.abrt   ? CUE_TRANSACTION_ABORT
                           : mode->bits.tsx.intx ? CUE_TRANSACTION_BEGIN
                                                 : CUE_TRANSACTION_COMMIT;
}

static void end_status(Reader *reader)
{
    reader->mode = reader->in_status ? reader->next_mode : reader->mode;
    if (reader->status_ip != 0)
        add(reader, CUE_SYNC, reader->status_ip);
    reader->status_ip = 0;
    reader->in_status = false;
}

static void take_packet(Reader *reader, const struct pt_packet *packet)
{
    switch (packet->type) {
    case ppt_tnt_8:
    case ppt_tnt_64:
        for (unsigned i = packet->payload.tnt.bit_size; i > 0 && reader->has_flow; i--)
            *reader->bit++ = packet->payload.tnt.payload >> (i - 1) & 1;
        break;
    case ppt_tip:
    case ppt_tip_pge:
    case ppt_tip_pgd:
    case ppt_fup:
        take_ip_packet(reader, packet);
        break;
    case ppt_mode:
        take_mode(reader, &packet->payload.mode);
        break;
    case ppt_psb:
        reader->in_status = true;
        break;
    case ppt_psbend:
        end_status(reader);
        break;
    case ppt_ovf:
        end_status(reader);
        add(reader, CUE_GAP, GAP_OVERFLOW);
        reader->next_fup = CUE_SYNC;
        break;
    case ppt_ptw:
        add(reader, CUE_PTWRITE, packet->payload.ptw.payload);
        reader->next_fup = packet->payload.ptw.ip ? CUE_SYNC : reader->next_fup;
        break;
    case ppt_exstop:
        reader->next_fup = packet->payload.exstop.ip ? CUE_SYNC : reader->next_fup;
        break;
    case ppt_tsc:
        pt_clock_tsc(&reader->clock, packet->payload.tsc.tsc);
        add_time(reader, !reader->in_status);
        break;
    case ppt_tma:
        pt_clock_tma(&reader->clock, packet->payload.tma.ctc, packet->payload.tma.fc);
        break;
    case ppt_cbr:
        pt_clock_cbr(&reader->clock, packet->payload.cbr.ratio);
        break;
    case ppt_mtc:
        if (pt_clock_mtc(&reader->clock, packet->payload.mtc.ctc))
            add_time(reader, false);
        break;
    case ppt_cyc:
        if (pt_clock_cyc(&reader->clock, packet->payload.cyc.value))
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
    struct pt_packet packet;
    pt_pkt_sync_set(reader->decoder, (uint64_t)(at - reader->begin));
    int size = pt_pkt_next(reader->decoder, &packet, sizeof packet);
    if (size > 0) {
        take_packet(reader, &packet);
        return at + size;
    }
    if (size == -pte_eos && reader->cut_short)
        return reader->end;
    add(reader, CUE_GAP, GAP_BAD_PACKET);
    reader->next_fup = CUE_INTERRUPT;
    return at + (*at == OPCODE_EXTENDED ? MIN(2, reader->end - at) : 1);
}

// Takes padding, short TNTs and TIPs, which are nearly all of a trace, until another packet comes.
static const uint8_t *read_branches(Reader *reader, const uint8_t *at, const uint8_t *end)
{
    // The payload's size by compression, a nibble each; 0 leaves the packet to libipt.
    const uint32_t payload_sizes = 0x08066420;
    uint8_t *bit = reader->bit;
    const uint8_t *bits = reader->out->bits;
    Cue *cue = reader->cue;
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
        *cue++ = (Cue){.value = ip, .bit = (uint32_t)(bit - bits), .kind = CUE_TARGET, .mode = mode};
        at += 1 + size;
    }
    reader->bit = bit;
    reader->cue = cue;
    reader->last_ip = ip;
    return at;
}

static void read_packets(Reader *reader)
{
    const uint8_t *hot_end = reader->end - MIN(reader->end - reader->begin, LONGEST_HOT_PACKET);
    for (const uint8_t *at = reader->begin; at < reader->end;) {
        if (reader->has_flow && !reader->in_status && reader->mode == reader->next_mode &&
            reader->next_fup == CUE_INTERRUPT)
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

PsbStatus cues_read_status(const PtConfig *config, const PtStream *stream, uint64_t offset)
{
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    size_t size = MIN(STATUS_BYTES, stream->size - offset);
    struct pt_packet_decoder *decoder = new_packet_decoder(psb_bytes(stream, offset, size, scratch), size);
    PtClock clock = {.config = config, .reference = psb_piece_at(stream, offset)->reference_tsc};
    uint64_t address = 0;
    struct pt_packet packet;
    while (pt_pkt_next(decoder, &packet, sizeof packet) > 0 && packet.type != ppt_psbend &&
           packet.type != ppt_ovf) {
        if (packet.type == ppt_tsc)
            pt_clock_tsc(&clock, packet.payload.tsc.tsc);
        else if (packet.type == ppt_fup && packet.payload.ip.ipc != pt_ipc_suppressed)
            address = expand_ip(0, packet.payload.ip.ipc, packet.payload.ip.ip);
    }
    pt_pkt_free_decoder(decoder);
    return (PsbStatus){.time = pt_clock_now(&clock), .address = address};
}

static void reserve(Cues *cues, size_t bytes)
{
    if (bytes <= cues->capacity)
        return;
    g_free(cues->bits);
    g_free(cues->cues);
    cues->capacity = bytes + bytes / 2;
    cues->bits = g_malloc(cues->capacity * BITS_PER_BYTE + sizeof *short_tnt);
    cues->cues = g_new(Cue, cues->capacity + 2);
}

static void read_end(Reader *reader, const PtConfig *config, const PtStream *stream, const PsbBlock *block)
{
    PsbStatus next = {0};
    if (block->next != NO_OFFSET)
        next = cues_read_status(config, stream, block->next);
    if (next.time != NO_TIME)
        limit_times(reader, next.time);
    reader->out->end_time = next.time == NO_TIME ? END_OF_TIME : MAX(next.time, reader->time);
    if (block->size > MAX_BLOCK_BYTES)
        add(reader, CUE_GAP, GAP_OVERSIZED);
    else if (!block->continues && (block->offset + block->size < stream->size || stream->ends_in_loss))
        add(reader, CUE_GAP, GAP_LOST_TRACE);
    add(reader, CUE_END, reader->cut_short ? 0 : next.address);
}

void cues_read(Cues *cues, const PtConfig *config, const PtStream *stream, const PsbBlock *block)
{
    size_t size = MIN(block->size, MAX_BLOCK_BYTES);
    reserve(cues, size);
    const uint8_t *bytes = psb_bytes(stream, block->offset, size, cues->scratch);
    Reader reader = {
        .out = cues,
        .bit = cues->bits,
        .cue = cues->cues,
        .decoder = new_packet_decoder(bytes, size),
        .begin = bytes,
        .end = bytes + size,
        .has_flow = config->has_flow,
        .cut_short = !block->continues || size < block->size,
        .errata = errata_of(config->cpu),
        .clock = {.config = config, .reference = psb_piece_at(stream, block->offset)->reference_tsc},
        .next_fup = CUE_INTERRUPT,
    };
    read_packets(&reader);
    read_end(&reader, config, stream, block);
    pt_pkt_free_decoder(reader.decoder);
    cues->bit_count = bits_so_far(&reader);
    cues->cue_count = (uint32_t)(reader.cue - cues->cues);
}
