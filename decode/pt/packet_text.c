#include "decode/pt/packet_text.h"

#include "decode/pt/errata.h"
#include "decode/pt/recent_packets.h"

#include <inttypes.h>

static const char *packet_name(const struct pt_packet *packet)
{
    static const char *const names[] = {
        [ppt_pad] = "PAD",     [ppt_psb] = "PSB",         [ppt_psbend] = "PSBEND",   [ppt_fup] = "FUP",
        [ppt_tip] = "TIP",     [ppt_tip_pge] = "TIP.PGE", [ppt_tip_pgd] = "TIP.PGD", [ppt_tnt_8] = "TNT",
        [ppt_tnt_64] = "TNT",  [ppt_pip] = "PIP",         [ppt_vmcs] = "VMCS",       [ppt_cbr] = "CBR",
        [ppt_tsc] = "TSC",     [ppt_tma] = "TMA",         [ppt_mtc] = "MTC",         [ppt_cyc] = "CYC",
        [ppt_stop] = "STOP",   [ppt_ovf] = "OVF",         [ppt_mnt] = "MNT",         [ppt_exstop] = "EXSTOP",
        [ppt_mwait] = "MWAIT", [ppt_pwre] = "PWRE",       [ppt_pwrx] = "PWRX",       [ppt_ptw] = "PTW",
    };

    if (packet->type == ppt_mode)
        return packet->payload.mode.leaf == pt_mol_exec ? "MODE.Exec" : "MODE.TSX";
    return packet->type < G_N_ELEMENTS(names) && names[packet->type] ? names[packet->type] : "UNKNOWN";
}

static void describe_ip(GString *text, const struct pt_packet_ip *packet, uint64_t *last_ip)
{
    static const uint64_t kept_bits[pt_ipc_full + 1] = {[pt_ipc_update_16] = UINT64_MAX << 16,
                                                        [pt_ipc_update_32] = UINT64_MAX << 32,
                                                        [pt_ipc_update_48] = UINT64_MAX << 48};
    if (packet->ipc == pt_ipc_suppressed) {
        g_string_append(text, "no address");
        return;
    }

    if (packet->ipc == pt_ipc_sext_48)
        *last_ip = (uint64_t)((int64_t)(packet->ip << 16) >> 16);
    else
        *last_ip = (*last_ip & kept_bits[packet->ipc]) | packet->ip;
    g_string_append_printf(text, "%" PRIx64, *last_ip);
}

static const char *describe_mode(const struct pt_packet_mode *mode)
{
    static const char *const widths[] = {[ptem_unknown] = "unknown",
                                         [ptem_16bit] = "16-bit",
                                         [ptem_32bit] = "32-bit",
                                         [ptem_64bit] = "64-bit"};

    if (mode->leaf == pt_mol_exec)
        return widths[pt_get_exec_mode(&mode->bits.exec)];
    if (mode->bits.tsx.abrt)
        return "aborted";
    return mode->bits.tsx.intx ? "in a transaction" : "no transaction";
}

// The packets that only carry numbers.
static void describe_values(GString *text, const struct pt_packet *packet)
{
    const __typeof__(packet->payload) *of = &packet->payload;
    switch (packet->type) {
    case ppt_pip:
        g_string_printf(text, "cr3 0x%" PRIx64 "%s", of->pip.cr3, of->pip.nr ? ", guest" : "");
        break;
    case ppt_vmcs:
        g_string_printf(text, "0x%" PRIx64, of->vmcs.base);
        break;
    case ppt_cbr:
        g_string_printf(text, "ratio %u", of->cbr.ratio);
        break;
    case ppt_tsc:
        g_string_printf(text, "0x%" PRIx64, of->tsc.tsc);
        break;
    case ppt_tma:
        g_string_printf(text, "ctc 0x%x, fc 0x%x", of->tma.ctc, of->tma.fc);
        break;
    case ppt_mtc:
        g_string_printf(text, "0x%x", of->mtc.ctc);
        break;
    case ppt_cyc:
        g_string_printf(text, "%" PRIu64 " cycles", of->cyc.value);
        break;
    case ppt_mnt:
        g_string_printf(text, "0x%" PRIx64, of->mnt.payload);
        break;
    case ppt_mwait:
        g_string_printf(text, "hints 0x%x, extensions 0x%x", of->mwait.hints, of->mwait.ext);
        break;
    case ppt_pwre:
        g_string_printf(text, "state %u, substate %u", of->pwre.state, of->pwre.sub_state);
        break;
    case ppt_pwrx:
        g_string_printf(text, "last state %u, deepest %u", of->pwrx.last, of->pwrx.deepest);
        break;
    case ppt_ptw:
        g_string_printf(text, "0x%" PRIx64, of->ptw.payload);
        break;
    default:
        break;
    }
}

static void describe(GString *text, const struct pt_packet *packet, uint64_t *last_ip)
{
    g_string_truncate(text, 0);
    switch (packet->type) {
    case ppt_fup:
    case ppt_tip:
    case ppt_tip_pge:
    case ppt_tip_pgd:
        describe_ip(text, &packet->payload.ip, last_ip);
        break;
    case ppt_tnt_8:
    case ppt_tnt_64:
        for (unsigned bit = packet->payload.tnt.bit_size; bit-- > 0;)
            g_string_append_c(text, packet->payload.tnt.payload >> bit & 1 ? 'T' : 'N');
        break;
    case ppt_mode:
        g_string_append(text, describe_mode(&packet->payload.mode));
        break;
    default:
        describe_values(text, packet);
    }
}

static void describe_control_flow_event(GString *text, RecentPacket packet)
{
    static const char *const names[] = {
        [1] = "interrupt",
        [2] = "iret",
        [3] = "SMI",
        [4] = "rsm",
        [5] = "SIPI",
        [6] = "INIT",
        [7] = "VM entry",
        [8] = "VM exit",
        [9] = "VM exit by interrupt",
        [10] = "shutdown",
        [12] = "user interrupt",
        [13] = "uiret",
        [14] = "software interrupt",
        [15] = "system call",
    };
    if (packet.type < G_N_ELEMENTS(names) && names[packet.type])
        g_string_append(text, names[packet.type]);
    else
        g_string_append_printf(text, "type %u", packet.type);
    if (packet.value)
        g_string_append_printf(text, ", vector %" PRIu64, packet.value);
}

// Gives the packet's name.
static const char *describe_recent(GString *text, RecentPacket packet)
{
    g_string_truncate(text, 0);
    switch (packet.kind) {
    case RECENT_BBP:
        g_string_printf(text, "type %u", packet.type);
        return "BBP";
    case RECENT_BIP:
        g_string_printf(text, "item %u, 0x%" PRIx64, packet.type, packet.value);
        return "BIP";
    case RECENT_BEP:
        return "BEP";
    case RECENT_CFE:
        describe_control_flow_event(text, packet);
        return "CFE";
    case RECENT_EVD:
        g_string_printf(text, "type %u, 0x%" PRIx64, packet.type, packet.value);
        return "EVD";
    case RECENT_TRIG:
        g_string_printf(text, "triggers 0x%" PRIx64, packet.value);
        return "TRIG";
    default:
        g_string_append(text, "corrupt (erratum SKZ84)");
        return "TMA";
    }
}

// Reads the packet at text->bytes. On entry text->size is the rest of the block; on return, the packet's
// size.
static void read_packet(struct pt_packet_decoder *decoder, RecentContext *context, PacketText *text,
                        GString *payload, uint64_t *last_ip)
{
    RecentPacket recent = recent_packet_read(context, bytes_of(text->bytes, text->size));
    if (recent.kind != RECENT_NONE && recent.kind != RECENT_CUT) {
        text->name = describe_recent(payload, recent);
        text->size = recent.size;
        return;
    }

    struct pt_packet packet;
    int size = recent.kind == RECENT_CUT ? -pte_eos : pt_pkt_next(decoder, &packet, sizeof packet);
    if (size <= 0) {
        text->name = size == -pte_eos ? "CUT" : "BAD";
        g_string_printf(payload, "%s; skipped to the end of the block",
                        size == -pte_eos ? "the trace ends within a packet" : pt_errstr(pt_errcode(size)));
        return;
    }

    recent_packet_saw_other(context, packet.type);
    text->name = packet_name(&packet);
    describe(payload, &packet, last_ip);
    while (packet.type == ppt_pad && (size_t)size < text->size && text->bytes[size] == 0)
        size++;
    text->size = (size_t)size;
}

void packet_text_list(CpuModel cpu, const PtStream *stream, PsbBlock block,
                      bool (*visit)(void *data, const PacketText *packet), void *data)
{
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    const uint8_t *bytes = psb_bytes(stream, block.offset, block.size, scratch);

    struct pt_config config;
    pt_config_init(&config);
    config.begin = (uint8_t *)bytes;
    config.end = config.begin + block.size;
    struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
    RecentContext context = {.has_skz84 = errata_has_skz84(cpu)};

    g_autoptr(GString) payload = g_string_new(NULL);
    uint64_t last_ip = 0;
    for (uint64_t done = 0; done < block.size;) {
        PacketText text = {.offset = block.offset + done, .bytes = bytes + done, .size = block.size - done};
        pt_pkt_sync_set(decoder, done);
        read_packet(decoder, &context, &text, payload, &last_ip);
        text.payload = payload->str;
        if (!visit(data, &text))
            break;
        done += text.size;
    }
    pt_pkt_free_decoder(decoder);
}
