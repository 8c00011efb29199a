// Spells PT packets, with the state that their compression needs.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MOST_DEFERRED_TIPS 8

// The packets that carry an address, by opcode.
typedef enum {
    PACKET_TIP = 0x0d,
    PACKET_TIP_PGE = 0x11,
    PACKET_FUP = 0x1d,
} AddressPacket;

typedef struct {
    GString *bytes;
    uint64_t time;        // of the next packet
    uint64_t cycles_time; // up to which CYC packets have counted
    uint64_t last_ip;
    bool has_last_ip;
    uint64_t outcomes; // of branches that wait for a TNT packet, oldest highest
    unsigned outcome_count;
    uint64_t outcomes_time; // of the oldest
    uint64_t deferred[MOST_DEFERRED_TIPS];
    unsigned deferred_count;
} Packets;

void packets_outcome(Packets *packets, bool taken);
void packets_address(Packets *packets, AddressPacket kind, uint64_t address);
void packets_indirect_target(Packets *packets, uint64_t address); // a TIP that may be deferred
void packets_overflow(Packets *packets);
void packets_disable(Packets *packets);
void packets_mode(Packets *packets);
void packets_psb(Packets *packets);
void packets_psb_end(Packets *packets);
void packets_mtc(Packets *packets);

// As many of TSC, TMA and CBR as the timing calls for.
void packets_full_time(Packets *packets);

// Writes what waits for a full TNT packet.
void packets_flush(Packets *packets);
