#include "record/pack/packets.h"

#include "record/file/perf_file.h"

#define HALF_PSB UINT64_C(0x8202820282028202)

// As little-endian numbers.
enum {
    PACKET_TIP_PGD = 0x01,
    PACKET_CYC = 0x03,
    PACKET_TSC = 0x19,
    PACKET_MODE_64_BIT = 0x0199,
    PACKET_MODE_IN_TRANSACTION = 0x2199,
    PACKET_MODE_ABORT = 0x2299,
    PACKET_CBR = 0x0302,
    PACKET_PSBEND = 0x2302,
};

static void put_tsc(PacketWriter *writer)
{
    packets_put(writer, PACKET_TSC | writer->tsc << 8, 8);
}

// A CYC has five bits of the count in its first byte and seven in each further one. Each byte says whether
// another follows.
void packets_time(PacketWriter *writer, uint64_t tsc)
{
    if (tsc <= writer->tsc)
        return;
    uint64_t cycles = tsc - writer->tsc;
    writer->tsc = tsc;

    packets_put(writer, cycles << 3 | (cycles >> 5 ? 4U : 0U) | PACKET_CYC, 1);
    for (cycles >>= 5; cycles != 0; cycles >>= 7)
        packets_put(writer, cycles << 1 | (cycles >> 7 != 0), 1);
}

void packets_sync(PacketWriter *writer, uint64_t address)
{
    packets_put(writer, HALF_PSB, 8);
    packets_put(writer, HALF_PSB, 8);
    writer->last_ip = 0;

    put_tsc(writer);
    packets_put(writer, PACKET_CBR | NOMINAL_RATIO << 16, 4);
    if (address != 0) {
        packets_put(writer, PACKET_MODE_64_BIT, 2);
        packets_ip(writer, PACKET_FUP, address);
    }
    packets_put(writer, PACKET_PSBEND, 2);
}

void packets_enable(PacketWriter *writer, uint64_t tsc, uint64_t address)
{
    writer->tsc = MAX(writer->tsc, tsc);
    put_tsc(writer);
    packets_put(writer, PACKET_MODE_64_BIT, 2);
    packets_ip(writer, PACKET_TIP_PGE, address);
}

void packets_disable(PacketWriter *writer)
{
    packets_put(writer, PACKET_TIP_PGD, 1);
}

void packets_interrupt(PacketWriter *writer, uint64_t address)
{
    packets_ip(writer, PACKET_FUP, address);
    packets_disable(writer);
}

void packets_transaction(PacketWriter *writer, bool aborts, uint64_t address)
{
    packets_put(writer, aborts ? PACKET_MODE_ABORT : PACKET_MODE_IN_TRANSACTION, 2);
    packets_ip(writer, PACKET_FUP, address);
}
