#include "tests/recorder/encoder/packets.h"

#include "tests/recorder/encoder/clock.h"
#include "tests/recorder/encoder/options.h"

#define SHORT_TNT_BITS 6

// Bytes go lowest first.
static void put(Packets *packets, uint64_t value, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        g_string_append_c(packets->bytes, (char)(value >> 8 * i));
}

static void flush_outcomes(Packets *packets)
{
    if (packets->outcome_count)
        put(packets, (UINT64_C(1) << packets->outcome_count | packets->outcomes) << 1, 1);
    packets->outcomes = packets->outcome_count = 0;
}

static void begin(Packets *packets, uint64_t opcode, unsigned size)
{
    flush_outcomes(packets);
    put(packets, opcode, size);
}

void packets_outcome(Packets *packets, bool taken)
{
    packets->outcomes = packets->outcomes << 1 | taken;
    if (++packets->outcome_count == SHORT_TNT_BITS)
        flush_outcomes(packets);
}

// An address takes two, four or six bytes, by how much of it differs from the last one.
void packets_address(Packets *packets, AddressPacket kind, uint64_t address)
{
    uint64_t change = packets->has_last_ip ? address ^ packets->last_ip : UINT64_MAX;
    unsigned words = change >> 32 ? 3 : change >> 16 ? 2 : 1;
    begin(packets, kind | words << 5, 1);
    put(packets, address, 2 * words);
    packets->last_ip = address;
    packets->has_last_ip = true;
}

void packets_disable(Packets *packets)
{
    begin(packets, 0x01, 1);
}

void packets_mode(Packets *packets)
{
    begin(packets, 0x0199, 2); // 64-bit code
}

void packets_psb(Packets *packets)
{
    for (int i = 0; i < 8; i++)
        begin(packets, 0x8202, 2);
    packets->last_ip = 0;
    packets->has_last_ip = true;
}

void packets_psb_end(Packets *packets)
{
    begin(packets, 0x2302, 2);
}

void packets_mtc(Packets *packets, uint64_t time)
{
    begin(packets, 0x59, 1);
    put(packets, time / CLOCK_TICKS_PER_CRYSTAL >> options.mtc_period, 1);
}

void packets_full_time(Packets *packets, uint64_t time)
{
    if (options.timing >= TIMING_TSC) {
        begin(packets, 0x19, 1);
        put(packets, time, 7);
    }
    if (options.timing >= TIMING_MTC) {
        begin(packets, 0x7302, 2);
        put(packets, time / CLOCK_TICKS_PER_CRYSTAL & 0xffff, 3);
        put(packets, time % CLOCK_TICKS_PER_CRYSTAL, 2);
    }
    begin(packets, 0x0302, 2);
    put(packets, CLOCK_BUS_RATIO, 2);
}
