#include "decode/pt/packet_scan.h"

#include "decode/pt/clock.h"
#include "decode/pt/errata.h"
#include "decode/pt/gap.h"
#include "decode/pt/guest_clock.h"
#include "decode/pt/recent_packets.h"
#include "decode/x86/instruction.h"

#include <string.h>

enum {
    OPCODE_EXTENDED = 0x02,
    OPCODE_OVF_SECOND = 0xf3,
    OPCODE_PSBEND_SECOND = 0x23,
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
    RecentContext recent;

    PtClock clock;
    uint64_t time;
    uint64_t last_ip;
    ExecutionMode mode, next_mode; // a MODE.Exec applies from the next target on
    PacketKind next_fup;           // what a FUP would mean now
} Scanner;

// What the packets between a PSB and its PSBEND say.
typedef struct {
    size_t size;      // in bytes, up to the next packet
    uint64_t time;    // of their TSC packet, or NO_TIME
    uint64_t address; // 0 while tracing is off, and if the packets are damaged
    ExecutionMode mode;
    bool is_whole;     // the PSBEND is there: neither an overflow, damage nor the trace's end came first
    bool is_overflown; // an OVF comes in place of the PSBEND
    bool is_damaged;   // they include bytes that are no packet, or a packet that cannot come there
} StatusPackets;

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
        return scanner->next_fup;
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

    if (kind == PACKET_TARGET || kind == PACKET_ENABLE || kind == PACKET_SYNC || kind == PACKET_POSITION)
        scanner->mode = scanner->next_mode;
    if (kind == PACKET_ENABLE)
        drop_false_sync(scanner);
    if (payload->ipc != pt_ipc_suppressed || kind == PACKET_DISABLE)
        add(scanner, kind, ip);
    else if (kind != PACKET_SYNC && kind != PACKET_POSITION)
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
    if (mode->leaf != pt_mol_exec) {
        scanner->next_fup = transaction_kind(&mode->bits.tsx);
        return;
    }

    // With Event Trace, a MODE.Exec and a FUP report each change of the interrupt flag.
    scanner->next_mode = execution_mode(&mode->bits.exec);
    if (scanner->next_fup == PACKET_INTERRUPT)
        scanner->next_fup = PACKET_POSITION;
}

static void take_tsc(Scanner *scanner, uint64_t low_bits)
{
    bool is_first = scanner->clock.anchor == 0;
    pt_clock_tsc(&scanner->clock, low_bits);
    if (is_first && pt_clock_is_guests(&scanner->clock)) {
        scanner->clock = guest_clock_at(scanner->clock.config, scanner->stream, scanner->offset);
        pt_clock_tsc(&scanner->clock, low_bits);
    }
}

// True if the packet gives the clock a new time.
static bool take_timing(Scanner *scanner, const struct pt_packet *raw)
{
    PtClock *clock = &scanner->clock;
    switch (raw->type) {
    case ppt_tsc:
        take_tsc(scanner, raw->payload.tsc.tsc);
        return true;
    case ppt_tma:
        pt_clock_tma(clock, raw->payload.tma.ctc, raw->payload.tma.fc);
        return false;
    case ppt_cbr:
        pt_clock_cbr(clock, raw->payload.cbr.ratio);
        return false;
    case ppt_mtc:
        return pt_clock_mtc(clock, raw->payload.mtc.ctc);
    case ppt_cyc:
        return pt_clock_cyc(clock, raw->payload.cyc.value);
    default:
        return false;
    }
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
    case ppt_ovf:
        add(scanner, PACKET_GAP, GAP_OVERFLOW);
        scanner->next_fup = PACKET_SYNC;
        break;
    case ppt_ptw:
        add(scanner, PACKET_PTWRITE, raw->payload.ptw.payload);
        if (raw->payload.ptw.ip)
            scanner->next_fup = PACKET_POSITION;
        break;
    case ppt_exstop:
        if (raw->payload.exstop.ip)
            scanner->next_fup = PACKET_POSITION;
        break;
    default:
        if (take_timing(scanner, raw))
            add_time(scanner, raw->type == ppt_tsc);
    }
}

static void take_recent_packet(Scanner *scanner, RecentPacket packet)
{
    if (packet.owns_fup)
        scanner->next_fup = PACKET_POSITION;
    else if (packet.kind == RECENT_CFE && scanner->next_fup == PACKET_POSITION)
        scanner->next_fup = PACKET_INTERRUPT;
}

// Erratum SKD007: an overflow can cut a CYC after its first byte, so that the OVF reads as the rest of it.
static bool is_cyc_cut_by_overflow(const Scanner *scanner, const uint8_t *at)
{
    return scanner->errata.skd007 && scanner->end - at >= 3 && (at[0] & 7) == 7 && at[1] == OPCODE_EXTENDED &&
           at[2] == OPCODE_OVF_SECOND;
}

// Gives the packet's size, or libipt's negative error. A packet that libipt lacks is put into `recent`, and
// leaves `raw` a PAD. So does the remnant of a cut CYC.
static int decode_packet(Scanner *scanner, const uint8_t *at, struct pt_packet *raw, RecentPacket *recent)
{
    raw->type = ppt_pad;
    *recent = recent_packet_read(&scanner->recent, (Bytes){.at = at, .end = scanner->end});
    if (recent->kind != RECENT_NONE)
        return recent->kind == RECENT_CUT ? -pte_eos : recent->size;
    if (is_cyc_cut_by_overflow(scanner, at))
        return 1;

    pt_pkt_sync_set(scanner->decoder, (uint64_t)(at - scanner->begin));
    int size = pt_pkt_next(scanner->decoder, raw, sizeof *raw);
    recent_packet_saw_other(&scanner->recent, size > 0 ? raw->type : ppt_invalid);
    return size;
}

// Takes one packet of any kind, and returns the start of the next.
static const uint8_t *read_any_packet(Scanner *scanner, const uint8_t *at)
{
    struct pt_packet raw;
    RecentPacket recent;
    int size = decode_packet(scanner, at, &raw, &recent);
    if (size > 0) {
        take_recent_packet(scanner, recent);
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

// Takes one packet of a PSB+. False if it cannot come there.
static bool take_status_packet(Scanner *scanner, const struct pt_packet *raw, StatusPackets *status)
{
    switch (raw->type) {
    case ppt_psb:
        return status->size == 0;
    case ppt_psbend:
        status->is_whole = true;
        return true;
    case ppt_fup:
        if (status->address != 0)
            return false;
        if (raw->payload.ip.ipc != pt_ipc_suppressed)
            status->address = expand_ip(0, raw->payload.ip.ipc, raw->payload.ip.ip);
        scanner->last_ip = status->address;
        return true;
    case ppt_mode:
        if (raw->payload.mode.leaf == pt_mol_exec)
            status->mode = execution_mode(&raw->payload.mode.bits.exec);
        return true;
    case ppt_tnt_8:
    case ppt_tnt_64:
    case ppt_tip:
    case ppt_tip_pge:
    case ppt_tip_pgd:
    case ppt_ptw:
        return false;
    default:
        if (take_timing(scanner, raw) && scanner->out)
            add_time(scanner, false);
        if (raw->type == ppt_tsc)
            status->time = pt_clock_now(&scanner->clock);
        return true;
    }
}

// Damaged bytes could read as any packets, so all of them up to the PSBEND are skipped, if there is one.
static void skip_damaged_status(const Scanner *scanner, StatusPackets *status)
{
    static const uint8_t psb_end[] = {OPCODE_EXTENDED, OPCODE_PSBEND_SECOND};
    const uint8_t *at = scanner->begin + status->size;
    const uint8_t *found = memmem(at, (size_t)MIN(scanner->end - at, STATUS_BYTES), psb_end, sizeof psb_end);
    if (found)
        status->size = (size_t)(found - scanner->begin) + sizeof psb_end;
    status->address = 0;
    status->is_damaged = true;
}

// Reads the PSB+ at the scanner's beginning. Times become events only if the scanner has an output.
static StatusPackets read_status_packets(Scanner *scanner)
{
    StatusPackets status = {.mode = MODE_64_BIT};
    while (!status.is_whole && scanner->begin + status.size < scanner->end) {
        struct pt_packet raw;
        RecentPacket recent;
        int size = decode_packet(scanner, scanner->begin + status.size, &raw, &recent);
        status.is_overflown = size > 0 && raw.type == ppt_ovf;
        if (status.is_overflown || (size == -pte_eos && scanner->cut_short))
            break;
        if (size <= 0 || !take_status_packet(scanner, &raw, &status)) {
            skip_damaged_status(scanner, &status);
            break;
        }
        status.size += (size_t)size;
    }
    return status;
}

// Takes the block's PSB+, and returns the start of the packet after it.
static const uint8_t *read_start(Scanner *scanner)
{
    StatusPackets status = read_status_packets(scanner);
    scanner->mode = scanner->next_mode = status.mode;
    if (status.is_damaged)
        add(scanner, PACKET_GAP, GAP_BAD_PACKET);
    else if ((status.is_whole || status.is_overflown) && status.address != 0 && scanner->has_flow)
        add(scanner, PACKET_SYNC, status.address);
    return scanner->begin + status.size;
}

static void read_packets(Scanner *scanner)
{
    const uint8_t *hot_end = scanner->end - MIN(scanner->end - scanner->begin, LONGEST_HOT_PACKET);
    for (const uint8_t *at = read_start(scanner); at < scanner->end;) {
        if (scanner->has_flow && !scanner->recent.item_size && scanner->mode == scanner->next_mode &&
            scanner->next_fup == PACKET_INTERRUPT)
            at = read_branches(scanner, at, hot_end);
        if (at < hot_end && *at == OPCODE_MTC) {
            if (pt_clock_mtc(&scanner->clock, at[1]))
                add_time(scanner, false);
            at += 2;
        } else if (at < scanner->end) {
            at = read_any_packet(scanner, at);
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
    const uint8_t *bytes = psb_bytes(stream, offset, size, scratch);
    Scanner scanner = {
        .stream = stream,
        .offset = offset,
        .decoder = new_packet_decoder(bytes, size),
        .begin = bytes,
        .end = bytes + size,
        .cut_short = true,
        .errata = errata_of(config->cpu),
        .recent.has_skz84 = errata_has_skz84(config->cpu),
        .clock = {.config = config, .reference = psb_piece_at(stream, offset)->reference_tsc},
    };
    StatusPackets status = read_status_packets(&scanner);

    pt_pkt_free_decoder(scanner.decoder);
    return (PsbStatus){
        .time = status.time,
        .address = status.address,
        .mode = status.mode,
        .is_off = status.is_whole && status.address == 0,
    };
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

    PacketEvent *end = add(scanner, PACKET_END, scanner->cut_short ? 0 : next.address);
    end->mode = next.mode;
    end->ends_off = !scanner->cut_short && next.is_off;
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
        .recent.has_skz84 = errata_has_skz84(config->cpu),
        .clock = {.config = config, .reference = psb_piece_at(stream, block->offset)->reference_tsc},
        .next_fup = PACKET_INTERRUPT,
    };

    read_packets(&scanner);
    read_end(&scanner, config, stream, block);
    pt_pkt_free_decoder(scanner.decoder);
    packets->bit_count = bits_so_far(&scanner);
    packets->packet_count = (uint32_t)(scanner.packet - packets->packets);
}
