// The packer's inner loop, against libipt's reading of what it writes.
#include "record/log/log.h"
#include "record/pack/branches.h"
#include "record/pack/piece.h"

#include <intel-pt.h>

enum {
    LOG_SIZE = 4096,
    SLACK = 64,
    ROUNDS = 300,
};

// Flow is spelled with 'T' and 'N' for conditional branches, and "<address>" for indirect ones.
static size_t write_random_log(GRand *random, uint8_t *log, GString *flow)
{
    int indirect_odds = g_rand_int_range(random, 1, 40);
    int least_not_taken = g_rand_int_range(random, 0, LOG_MAX_NOT_TAKEN + 1);
    uint64_t target = 0;
    size_t size = 0;
    for (size_t end = (size_t)g_rand_int_range(random, 0, LOG_SIZE); size < end;) {
        int not_taken = g_rand_int_range(random, least_not_taken, LOG_MAX_NOT_TAKEN + 1);
        g_string_append_printf(flow, "%.*s", not_taken, "NNNNNN");
        uint8_t *tag = &log[size++];
        *tag = log_not_taken((unsigned)not_taken);

        if (g_rand_int_range(random, 0, indirect_odds) == 0) {
            *tag |= LOG_INDIRECT;
            target ^= (uint64_t)g_rand_int(random) << 15 >> g_rand_int_range(random, 0, 48);
            memcpy(log + size, &target, LOG_INDIRECT_SIZE - 1);
            size += LOG_INDIRECT_SIZE - 1;
            g_string_append_printf(flow, "<%lx>", target);
        } else if (not_taken == 0 || g_rand_boolean(random)) {
            *tag |= LOG_TAKEN;
            g_string_append_c(flow, 'T');
        }
    }
    return size;
}

static void spell_packet(const struct pt_packet *packet, uint64_t *ip, GString *flow)
{
    if (packet->type == ppt_tnt_8) {
        for (unsigned bit = packet->payload.tnt.bit_size; bit-- > 0;)
            g_string_append_c(flow, packet->payload.tnt.payload >> bit & 1 ? 'T' : 'N');
        return;
    }

    g_assert_cmpint(packet->type, ==, ppt_tip);
    unsigned bits = packet->payload.ip.ipc == pt_ipc_update_16   ? 16
                    : packet->payload.ip.ipc == pt_ipc_update_32 ? 32
                                                                 : 48;
    *ip = *ip >> bits << bits | packet->payload.ip.ip;
    g_string_append_printf(flow, "<%lx>", *ip);
}

static GString *spell_packets(uint8_t *begin, uint8_t *end)
{
    struct pt_config config = {.size = sizeof config, .begin = begin, .end = end};
    struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
    pt_pkt_sync_set(decoder, 0);

    GString *flow = g_string_new(NULL);
    uint64_t ip = 0;
    struct pt_packet packet;
    int result;
    while ((result = pt_pkt_next(decoder, &packet, sizeof packet)) > 0)
        spell_packet(&packet, &ip, flow);

    g_assert_cmpint(result, ==, -pte_eos);
    pt_pkt_free_decoder(decoder);
    return flow;
}

static void check_packer(BranchPacker *pack)
{
    static const uint8_t stoppers[] = {LOG_END, LOG_TIME, LOG_EVENT, LOG_STACK_LOAD};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint8_t log[LOG_SIZE + SLACK], packets[2 * sizeof log];
        memset(log, LOG_TAKEN, sizeof log); // stale bytes after the end
        g_autoptr(GString) expected = g_string_new(NULL);
        size_t size = write_random_log(random, log, expected);
        log[size] = stoppers[round % G_N_ELEMENTS(stoppers)];

        PacketWriter writer = {.at = packets};
        g_assert_true(pack(&writer, log, log + sizeof log) == log + size);
        g_autoptr(GString) flow = spell_packets(packets, writer.at);
        g_assert_cmpstr(flow->str, ==, expected->str);
    }
}

static void test_portable_loop(void)
{
    check_packer(branches_pack_portably);
}

static void test_fastest_loop(void)
{
    check_packer(branches_packer());
}

// A traced program can overwrite its log. The sanitizers watch the ends of both buffers.
static void test_damaged_logs_stay_in_bounds(void)
{
    static const uint8_t likely[] = {LOG_EVENT, LOG_TIME,    LOG_INDIRECT,   LOG_TAKEN,
                                     LOG_PAUSE, LOG_OFF_CPU, LOG_STACK_LOAD, 0x7f};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autofree uint8_t *log = g_malloc(LOG_SIZE + SLACK);
    g_autofree uint8_t *packets = g_malloc(PIECE_CAPACITY);
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < LOG_SIZE + SLACK; i++)
            log[i] = likely[g_rand_int_range(random, (int)(round % 4), G_N_ELEMENTS(likely))];
        memcpy(log, &(LogEvent){.tag = LOG_EVENT, .kind = LOG_START, .tsc = 1, .value = 1}, sizeof(LogEvent));

        PieceSource source = {.log = log, .size = LOG_SIZE, .scale = {.multiplier = 1}};
        g_auto(PackedPiece) piece = piece_pack(&source, packets);
        g_assert_cmpuint(piece.log_size, <, LOG_SIZE + SLACK);
        g_assert_cmpuint(piece.size, <=, piece.log_size * (PIECE_CAPACITY / CHUNK_SIZE));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pack/portable-loop", test_portable_loop);
    g_test_add_func("/pack/fastest-loop", test_fastest_loop);
    g_test_add_func("/pack/damaged-logs-stay-in-bounds", test_damaged_logs_stay_in_bounds);
    return g_test_run();
}
