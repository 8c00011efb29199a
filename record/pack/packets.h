// Writes Intel PT packets. Any function may store up to eight bytes past the end of what it adds.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint8_t *at;
    uint64_t last_ip; // addresses are compressed against it
    uint64_t tsc;     // the time that a decoder has reached
} PacketWriter;

typedef enum {
    PACKET_TIP = 0x0d,
    PACKET_TIP_PGE = 0x11,
    PACKET_FUP = 0x1d,
} IpPacket;

// Adds the low `size` bytes.
static inline void packets_put(PacketWriter *writer, uint64_t bytes, size_t size)
{
    memcpy(writer->at, &bytes, sizeof bytes);
    writer->at += size;
}

// The payload is one, two or three 16-bit words, and the packet's top bits say how many. Addresses
// have 48 bits here.
static inline void packets_ip(PacketWriter *writer, IpPacket packet, uint64_t address)
{
    uint64_t highest_change = 63 ^ (uint64_t)__builtin_clzll((address ^ writer->last_ip) | 1);
    uint64_t more_words = highest_change / 16;
    packets_put(writer, (address << 8) + (more_words << 5) + (1 << 5 | packet), 3 + 2 * more_words);
    writer->last_ip = address;
}

// Moves the time on to `tsc`, unless it is there already.
void packets_time(PacketWriter *writer, uint64_t tsc);

// A point at which decoding can start: with the trace on, before the instruction at `address`; or with the
// trace off, if that is 0.
void packets_sync(PacketWriter *writer, uint64_t address);

void packets_enable(PacketWriter *writer, uint64_t tsc, uint64_t address);
// The trace goes off at the next system call.
void packets_disable(PacketWriter *writer);
// The trace goes off before the instruction at `address`.
void packets_interrupt(PacketWriter *writer, uint64_t address);
// A transaction begins or aborts before the instruction at `address`. After an abort comes a TIP.
void packets_transaction(PacketWriter *writer, bool aborts, uint64_t address);
