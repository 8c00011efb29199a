#include "decode/pt/guest_clock.h"

#include "decode/input/psb.h"

#include <intel-pt.h>

enum {
    MAX_READ_BYTES = 1 << 20 // of one block, which is far more than CPUs write between two PSBs
};

struct GuestClocks {
    GMutex lock;
    GHashTable *by_block; // PtClock, by the address of the block's first byte
};

GuestClocks *guest_clocks_new(void)
{
    GuestClocks *clocks = g_new(GuestClocks, 1);
    g_mutex_init(&clocks->lock);
    clocks->by_block = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return clocks;
}

void guest_clocks_free(GuestClocks *clocks)
{
    if (!clocks)
        return;
    g_mutex_clear(&clocks->lock);
    g_hash_table_unref(clocks->by_block);
    g_free(clocks);
}

static void *key_of(const PtStream *stream, uint64_t offset)
{
    const PtPiece *piece = psb_piece_at(stream, offset);
    return (void *)(piece->bytes + (offset - piece->offset));
}

// Passes the timing packets of the block at `offset` to the clock: all, or those up to the first TSC.
static void read_times(PtClock *clock, const PtStream *stream, uint64_t offset, bool only_first)
{
    size_t size = MIN(psb_block_at(stream, offset).size, MAX_READ_BYTES);
    g_autoptr(GByteArray) scratch = g_byte_array_new();
    uint8_t *bytes = (uint8_t *)psb_bytes(stream, offset, size, scratch);
    struct pt_config config = {.size = sizeof config, .begin = bytes, .end = bytes + size};
    struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
    g_assert(decoder);
    pt_pkt_sync_set(decoder, 0);

    clock->reference = psb_piece_at(stream, offset)->reference_tsc;
    struct pt_packet packet;
    while (!(only_first && clock->anchor != 0) && pt_pkt_next(decoder, &packet, sizeof packet) > 0) {
        if (packet.type == ppt_tsc)
            pt_clock_tsc(clock, packet.payload.tsc.tsc);
        else if (packet.type == ppt_tma)
            pt_clock_tma(clock, packet.payload.tma.ctc, packet.payload.tma.fc);
        else if (packet.type == ppt_cbr)
            pt_clock_cbr(clock, packet.payload.cbr.ratio);
        else if (packet.type == ppt_mtc)
            pt_clock_mtc(clock, packet.payload.mtc.ctc);
        else if (packet.type == ppt_cyc)
            pt_clock_cyc(clock, packet.payload.cyc.value);
    }
    pt_pkt_free_decoder(decoder);
}

static bool begins_in_host(const PtConfig *config, const PtStream *stream, uint64_t offset)
{
    PtClock clock = {.config = config};
    read_times(&clock, stream, offset, true);
    return clock.anchor != 0 && !pt_clock_is_guests(&clock);
}

PtClock guest_clock_at(const PtConfig *config, const PtStream *stream, uint64_t offset)
{
    GuestClocks *clocks = config->guest_clocks;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clocks->lock);

    // Go back to a block whose clock is known.
    PtClock clock = {.config = config};
    bool is_known = false;
    uint64_t at = offset;
    for (;;) {
        const PtClock *remembered = g_hash_table_lookup(clocks->by_block, key_of(stream, at));
        if (remembered)
            clock = *remembered;
        is_known = remembered ? clock.anchor != 0 : begins_in_host(config, stream, at);
        uint64_t before = psb_find_before(stream, at);
        if (remembered || is_known || before == NO_OFFSET || psb_follows_loss(stream, at))
            break;
        at = before;
    }

    // Bring that clock forward.
    while (at < offset) {
        if (is_known)
            read_times(&clock, stream, at, false);
        at = psb_block_at(stream, at).next;
        if (at != NO_OFFSET)
            g_hash_table_insert(clocks->by_block, key_of(stream, at), g_memdup2(&clock, sizeof clock));
    }
    clock.reference = psb_piece_at(stream, offset)->reference_tsc;
    return clock;
}
