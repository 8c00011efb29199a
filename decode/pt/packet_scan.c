#include "decode/pt/packet_scan.h"

#include "decode/pt/clock.h"
#include "decode/pt/errata.h"
#include "decode/pt/gap.h"
#include "decode/pt/guest_clock.h"
#include "decode/x86/instruction.h"

#include <string.h>

enum {
    OPCODE_EXTENDED = 0x02,
    OPCODE_OVF_SECOND = 0xf3,
    OPCODE_MTC = 0x59,
    OPCODE_TIP = 0x0d,
    OPCODE_IP_MASK = 0x1f,
    LONGEST_HOT_PACKET = 9, // the bytes that read_branches() may load at a time
    BITS_PER_BYTE = 6,      // at most, in a TNT packet of either length
    STATUS_BYTES = 1024,    // PSB+ is some 60 bytes, but may be padded
};

typedef struct {
    PacketScan *out;
    const PtStream *stream;
    uint64_t offset;     // of the block
    uint8_t *bit;        // where the next TNT bit goes
    PacketEvent *packet; // where the next event goes
    struct pt_packet_decoder *decoder;
    const uint8_t *begin, *end;
    bool has_flow;  // branches were recorded
    bool cut_short; // the trace after `end` is lost, so the last packet may be incomplete
    struct pt_errata errata;

    PtClock clock;
    uint64_t time;
    uint64_t last_ip;
    ExecutionMode mode, next_mode; // a MODE.Exec applies from the next target on
    PacketKind next_fup;           // what a FUP would mean now
    bool in_status;                // between PSB and PSBEND
    uint64_t status_ip;            // kept until PSBEND, as the time and the mode may come after it
} Scanner;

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

static uint32_t bits_so_far(const Scanner *scanner)
{
    return (uint32_t)(scanner->bit - scanner->out->bits);
}

static PacketEvent *add(Scanner *scanner, PacketKind kind, uint64_t value)
{
    *scanner->packet =
        (PacketEvent){.value = value, .bit = bits_so_far(scanner), .kind = kind, .mode = scanner->mode};
    return scanner->packet++;
}

// Lowers estimated times that ran ahead of `limit`, a time that is now certain. The block's first time stays.
static void limit_times(Scanner *scanner, uint64_t limit)
{
    if (limit >= scanner->time)
        return;

    PacketEvent *first = scanner->out->packets;
    while (first->kind != PACKET_TIME)
        first++;

    scanner->time = MAX(limit, first->value);
    for (PacketEvent *packet = scanner->packet - 1;
         packet > first && (packet->kind != PACKET_TIME || packet->value > scanner->time); packet--)
        if (packet->kind == PACKET_TIME)
            packet->value = scanner->time;
}

static void add_time(Scanner *scanner, bool restarts)
{
    uint64_t now = pt_clock_now(&scanner->clock);
    if (now == NO_TIME)
        return;

    limit_times(scanner, now);
    scanner->time = MAX(scanner->time, now);

    // Of consecutive times with nothing between them, only the first and the last say anything.
    PacketEvent *packet = scanner->packet;
    if (packet - scanner->out->packets >= 2 && packet[-1].kind == PACKET_TIME &&
        packet[-2].kind == PACKET_TIME && packet[-2].bit == bits_so_far(scanner))
        scanner->packet--;
    add(scanner, PACKET_TIME, scanner->time)->restarts = restarts;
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
static void drop_false_sync(Scanner *scanner)
{
    PacketEvent *last = scanner->packet;
    while (last > scanner->out->packets && last[-1].kind == PACKET_TIME)
        last--;
    if (last == scanner->out->packets || last[-1].kind != PACKET_SYNC || last[-1].bit != bits_so_far(scanner))
        return;

    memmove(last - 1, last, (size_t)(scanner->packet - last) * sizeof *last);
    scanner->packet--;
}

static PacketKind ip_packet_kind(const Scanner *scanner, const struct pt_packet *raw)
{
    switch (raw->type) {
    case ppt_tip:
        return PACKET_TARGET;
    case ppt_tip_pge:
        return PACKET_ENABLE;
    case ppt_tip_pgd:
        return PACKET_DISABLE;
    default:
        return scanner->in_status ? PACKET_SYNC : scanner->next_fup;
    }
}

static void take_ip_packet(Scanner *scanner, const struct pt_packet *raw)
{
    const struct pt_packet_ip *payload = &raw->payload.ip;
    uint64_t ip = 0;
    if (payload->ipc != pt_ipc_suppressed) {
        ip = expand_ip(scanner->last_ip, payload->ipc, payload->ip);
        scanner->last_ip = ip;
    }
    PacketKind kind = ip_packet_kind(scanner, raw);
    scanner->next_fup = PACKET_INTERRUPT;

    if (!scanner->has_flow)
        return;
    if (kind == PACKET_SYNC && scanner->in_status) {
        scanner->status_ip = ip;
        return;
    }

    if (kind == PACKET_TARGET || kind == PACKET_ENABLE || kind == PACKET_SYNC)
        scanner->mode = scanner->next_mode;
    if (kind == PACKET_ENABLE)
        drop_false_sync(scanner);
    if (payload->ipc != pt_ipc_suppressed || kind == PACKET_DISABLE)
        add(scanner, kind, ip);
    else if (kind != PACKET_SYNC)
        add(scanner, PACKET_GAP, GAP_BAD_PACKET);
}

static ExecutionMode execution_mode(const struct pt_packet_mode_exec *mode)
{
    if (mode->csl)
        return MODE_64_BIT;
    return mode->csd ? MODE_32_BIT : MODE_16_BIT;
}

static PacketKind transaction_kind(const struct pt_packet_mode_tsx *mode)
{
    if (mode->abrt)
        return PACKET_TRANSACTION_ABORT;
    return mode->intx ? PACKET_TRANSACTION_BEGIN : PACKET_TRANSACTION_COMMIT;
}

static void take_mode(Scanner *scanner, const struct pt_packet_mode *mode)
{
    if (mode->leaf == pt_mol_exec)
        scanner->next_mode = execution_mode(&mode->bits.exec);
    else if (!scanner->in_status)
        scanner->next_fup = transaction_kind(&mode->bits.tsx);
}

static void end_status(Scanner *scanner)
{
    if (scanner->in_status)
        scanner->mode = scanner->next_mode;
    if (scanner->status_ip != 0)
        add(scanner, PACKET_SYNC, scanner->status_ip);
    scanner->status_ip = 0;
    scanner->in_status = false;
}

static void take_tsc(Scanner *scanner, uint64_t low_bits)
{
    bool is_first = scanner->clock.anchor == 0;
    pt_clock_tsc(&scanner->clock, low_bits);
    if (is_first && pt_clock_is_guests(&scanner->clock)) {
        scanner->clock = guest_clock_at(scanner->clock.config, scanner->stream, scanner->offset);
        pt_clock_tsc(&scanner->clock, low_bits);
    }
    add_time(scanner, !scanner->in_status);
}

static void take_packet(Scanner *scanner, const struct pt_packet *raw)
{
    switch (raw->type) {
    case ppt_tnt_8:
    case ppt_tnt_64:
        for (unsigned i = raw->payload.tnt.bit_size; i > 0 && scanner->has_flow; i--)
            *scanner->bit++ = raw->payload.tnt.payload >> (i - 1) & 1;
        break;
    case ppt_tip:
    case ppt_tip_pge:
    case ppt_tip_pgd:
    case ppt_fup:
        take_ip_packet(scanner, raw);
        break;
    case ppt_mode:
        take_mode(scanner, &raw->payload.mode);
        break;
    case ppt_psb:
        scanner->in_status = true;
        break;
    case ppt_psbend:
        end_status(scanner);
        break;
    case ppt_ovf:
        end_status(scanner);
        add(scanner, PACKET_GAP, GAP_OVERFLOW);
        scanner->next_fup = PACKET_SYNC;
        break;
    case ppt_ptw:
        add(scanner, PACKET_PTWRITE, raw->payload.ptw.payload);
        if (raw->payload.ptw.ip)
            scanner->next_fup = PACKET_SYNC;
        break;
    case ppt_exstop:
        if (raw->payload.exstop.ip)
            scanner->next_fup = PACKET_SYNC;
        break;
    case ppt_tsc:
        take_tsc(scanner, raw->payload.tsc.tsc);
        break;
    case ppt_tma:
        pt_clock_tma(&scanner->clock, raw->payload.tma.ctc, raw->payload.tma.fc);
        break;
    case ppt_cbr:
        pt_clock_cbr(&scanner->clock, raw->payload.cbr.ratio);
        break;
    case ppt_mtc:
        if (pt_clock_mtc(&scanner->clock, raw->payload.mtc.ctc))
            add_time(scanner, false);
        break;
    case ppt_cyc:
        if (pt_clock_cyc(&scanner->clock, raw->payload.cyc.value))
            add_time(scanner, false);
        break;
    default:
        break;
    }
}

// Erratum SKD007: an overflow can cut a CYC after its first byte, so that the OVF reads as the rest of it.
static bool is_cyc_cut_by_overflow(const Scanner *scanner, const uint8_t *at)
{
    return scanner->errata.skd007 && scanner->end - at >= 3 && (at[0] & 7) == 7 && at[1] == OPCODE_EXTENDED &&
           at[2] == OPCODE_OVF_SECOND;
}

// Takes one packet of any kind, and returns the start of the next.
static const uint8_t *read_with_libipt(Scanner *scanner, const uint8_t *at)
{
    if (is_cyc_cut_by_overflow(scanner, at))
        return at + 1;

    struct pt_packet raw;
    pt_pkt_sync_set(scanner->decoder, (uint64_t)(at - scanner->begin));
    int size = pt_pkt_next(scanner->decoder, &raw, sizeof raw);
    if (size > 0) {
        take_packet(scanner, &raw);
        return at + size;
    }

    if (size == -pte_eos && scanner->cut_short)
        return scanner->end;
    add(scanner, PACKET_GAP, GAP_BAD_PACKET);
    scanner->next_fup = PACKET_INTERRUPT;
    return at + (*at == OPCODE_EXTENDED ? MIN(2, scanner->end - at) : 1);
}

// Takes padding, short TNTs and TIPs, which are nearly all of a trace, until another packet comes.
static const uint8_t *read_branches(Scanner *scanner, const uint8_t *at, const uint8_t *end)
{
    // The payload's size for each kind of IP compression, four bits each. 0 leaves the packet to libipt.
    const uint32_t payload_sizes = 0x08066420;
    uint8_t *bit = scanner->bit;
    const uint8_t *bits = scanner->out->bits;
    PacketEvent *packet = scanner->packet;
    uint64_t ip = scanner->last_ip;
    const uint8_t mode = scanner->mode;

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

    scanner->bit = bit;
    scanner->packet = packet;
    scanner->last_ip = ip;
    return at;
}

static void read_packets(Scanner *scanner)
{
    const uint8_t *hot_end = scanner->end - MIN(scanner->end - scanner->begin, LONGEST_HOT_PACKET);
    for (const uint8_t *at = scanner->begin; at < scanner->end;) {
        if (scanner->has_flow && !scanner->in_status && scanner->mode == scanner->next_mode &&
            scanner->next_fup == PACKET_INTERRUPT)
            at = read_branches(scanner, at, hot_end);
        if (at < hot_end && *at == OPCODE_MTC) {
            if (pt_clock_mtc(&scanner->clock, at[1]))
                add_time(scanner, false);
            at += 2;
        } else if (at < scanner->end) {
            at = read_with_libipt(scanner, at);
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

    if (pt_clock_is_guests(&clock)) {
        PtClock hosts = guest_clock_at(config, stream, offset);
        if (hosts.anchor != 0)
            clock = hosts;
    }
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

// Adds the events at the end of the block, for which the next block's status packets are read.
static void read_end(Scanner *scanner, const PtConfig *config, const PtStream *stream, const PsbBlock *block)
{
    PsbStatus next = {0};
    if (block->next != NO_OFFSET)
        next = packet_scan_read_status(config, stream, block->next);

    if (next.time != NO_TIME)
        limit_times(scanner, next.time);
    scanner->out->end_time = next.time == NO_TIME ? END_OF_TIME : MAX(next.time, scanner->time);

    if (block->size > MAX_BLOCK_BYTES)
        add(scanner, PACKET_GAP, GAP_OVERSIZED);
    else if (!block->continues && (block->offset + block->size < stream->size || stream->ends_in_loss))
        add(scanner, PACKET_GAP, GAP_LOST_TRACE);
    add(scanner, PACKET_END, scanner->cut_short ? 0 : next.address);
}

void packet_scan_read(PacketScan *packets, const PtConfig *config, const PtStream *stream,
                      const PsbBlock *block)
{
    size_t size = MIN(block->size, MAX_BLOCK_BYTES);
    reserve(packets, size);
    const uint8_t *bytes = psb_bytes(stream, block->offset, size, packets->scratch);
    Scanner scanner = {
        .out = packets,
        .stream = stream,
        .offset = block->offset,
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

    read_packets(&scanner);
    read_end(&scanner, config, stream, block);
    pt_pkt_free_decoder(scanner.decoder);
    packets->bit_count = bits_so_far(&scanner);
    packets->packet_count = (uint32_t)(scanner.packet - packets->packets);
}
