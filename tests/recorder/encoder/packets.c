#include "tests/recorder/encoder/packets.h"

#include "tests/recorder/encoder/clock.h"
#include "tests/recorder/encoder/options.h"

#define SHORT_TNT_BITS 6U
#define LONG_TNT_BITS 47U

// Bytes go lowest first.
static void put(Packets *packets, uint64_t value, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        g_string_append_c(packets->bytes, (char)(value >> 8 * i));
}

static void put_cycles(Packets *packets, uint64_t time)
{
    if (options.timing < TIMING_CYC || time <= packets->cycles_time)
        return;
    uint64_t cycles = time - packets->cycles_time;
    packets->cycles_time = time;
    put(packets, cycles << 3 | (cycles >> 5 ? 7 : 3), 1);
    for (cycles >>= 5; cycles; cycles >>= 7)
        put(packets, cycles << 1 | (cycles >> 7 != 0), 1);
}

// An address takes two, four or six bytes, by how much of it differs from the last one.
static void put_address(Packets *packets, AddressPacket kind, uint64_t address)
{
    uint64_t change = packets->has_last_ip ? address ^ packets->last_ip : UINT64_MAX;
    unsigned words = change >> 32 ? 3 : change >> 16 ? 2 : 1;
    put(packets, address << 8 | kind | words << 5, 1 + 2 * words);
    packets->last_ip = address;
    packets->has_last_ip = true;
}

void packets_flush(Packets *packets)
{
    if (!packets->outcome_count)
        return;
    put_cycles(packets, packets->outcomes_time);
    uint64_t bits = UINT64_C(1) << packets->outcome_count | packets->outcomes;
    if (packets->outcome_count > SHORT_TNT_BITS)
        put(packets, bits << 16 | 0xa302, 8);
    else
        put(packets, bits << 1, 1);
    for (unsigned i = 0; i < packets->deferred_count; i++)
        put_address(packets, PACKET_TIP, packets->deferred[i]);
    packets->outcomes = packets->outcome_count = packets->deferred_count = 0;
}

// Before a packet that a CYC packet may date.
static void begin_timed(Packets *packets)
{
    packets_flush(packets);
    put_cycles(packets, packets->time);
}

void packets_outcome(Packets *packets, bool taken)
{
    if (!packets->outcome_count)
        packets->outcomes_time = packets->time;
    packets->outcomes = packets->outcomes << 1 | taken;
    if (++packets->outcome_count == (options.long_tnt ? LONG_TNT_BITS : SHORT_TNT_BITS))
        packets_flush(packets);
}

void packets_address(Packets *packets, AddressPacket kind, uint64_t address)
{
    if (kind == PACKET_FUP)
        packets_flush(packets);
    else
        begin_timed(packets);
    put_address(packets, kind, address);
}

void packets_indirect_target(Packets *packets, uint64_t address)
{
    if (options.deferred_tips && packets->outcome_count && packets->deferred_count < MOST_DEFERRED_TIPS)
        packets->deferred[packets->deferred_count++] = address;
    else
        packets_address(packets, PACKET_TIP, address);
}

void packets_overflow(Packets *packets)
{
    begin_timed(packets);
    put(packets, 0xf302, 2);
    packets->has_last_ip = false;
}

void packets_disable(Packets *packets)
{
    begin_timed(packets);
    put(packets, 0x01, 1);
}

void packets_mode(Packets *packets)
{
    begin_timed(packets);
    put(packets, 0x0199, 2); // 64-bit code
}

void packets_psb(Packets *packets)
{
    begin_timed(packets);
    for (int i = 0; i < 8; i++)
        put(packets, 0x8202, 2);
    packets->last_ip = 0;
    packets->has_last_ip = true;
}

void packets_psb_end(Packets *packets)
{
    put(packets, 0x2302, 2);
}

void packets_mtc(Packets *packets)
{
    begin_timed(packets);
    put(packets, (packets->time / CLOCK_TICKS_PER_CRYSTAL >> options.mtc_period) << 8 | 0x59, 2);
}

void packets_full_time(Packets *packets)
{
    if (options.timing >= TIMING_TSC)
        put(packets, packets->time << 8 | 0x19, 8);
    if (options.timing >= TIMING_MTC) {
        put(packets, (packets->time / CLOCK_TICKS_PER_CRYSTAL & 0xffff) << 16 | 0x7302, 5);
        put(packets, packets->time % CLOCK_TICKS_PER_CRYSTAL, 2);
    }
    put(packets, CLOCK_BUS_RATIO << 16 | 0x0302, 4);
}
