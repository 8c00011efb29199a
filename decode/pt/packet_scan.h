// The first half of decoding, which needs no code: a PSB block's packets become an array of TNT bits (taken
// or not taken) and an array of packet events (all other packets that matter). With the two kept apart, a TIP
// that the CPU deferred behind later TNT bits needs no special care.
#pragma once

#include "decode/input/psb.h"

// Far above the 64 KiB between PSBs that CPUs offer. The rest of a longer block is a gap.
#define MAX_BLOCK_BYTES (UINT64_C(8) << 20)

typedef enum {
    PACKET_TARGET,    // TIP
    PACKET_TIME,      // the value is in nanoseconds, and never falls
    PACKET_ENABLE,    // TIP.PGE
    PACKET_DISABLE,   // TIP.PGD; the value may be 0
    PACKET_SYNC,      // tracing is on, and flow is at this address: at a PSB or after an overflow
    PACKET_POSITION,  // where a PTWRITE, a PEBS record or the like happened; tracing may be off
    PACKET_INTERRUPT, // came before the instruction at this address; a target or a disable follows
    PACKET_TRANSACTION_BEGIN,
    PACKET_TRANSACTION_COMMIT,
    PACKET_TRANSACTION_ABORT, // like an interrupt
    PACKET_PTWRITE,           // the value is the payload
    PACKET_GAP,               // the value is a GapCause
    PACKET_END, // the last event; the value is the address where the next PSB block starts, or 0
} PacketKind;

typedef struct {
    uint64_t value; // an address, unless the kind says otherwise
    uint32_t bit;   // how many TNT bits came before the event
    uint8_t kind;   // PacketKind
    uint8_t mode;   // ExecutionMode, of an address
    // PACKET_TIME: a TSC outside PSB+, which the CPU sends when the kernel turns tracing back on.
    bool restarts;
    bool ends_off; // PACKET_END: the next PSB follows without loss, and says that tracing is off
} PacketEvent;

typedef struct {
    uint8_t *bits; // 0 or 1
    PacketEvent *packets;
    uint32_t bit_count, packet_count;
    uint64_t end_time; // of the next block; END_OF_TIME if it is unknown

    size_t capacity;     // the bytes of trace that the arrays have room for
    GByteArray *scratch; // for a PSB block that is not contiguous in the file
} PacketScan;

PacketScan *packet_scan_new(void);
void packet_scan_free(PacketScan *packets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PacketScan, packet_scan_free)

// Replaces the scan's content with that of the PSB block.
void packet_scan_read(PacketScan *packets, const PtConfig *config, const PtStream *stream,
                      const PsbBlock *block);

// What the status packets after a PSB (PSB+ in Intel's manual) say.
typedef struct {
    uint64_t time;    // NO_TIME if they have none
    uint64_t address; // 0 while tracing is off, and if the packets are damaged
    uint8_t mode;     // ExecutionMode
    bool is_off;      // the packets are whole, and have no address
} PsbStatus;

PsbStatus packet_scan_read_status(const PtConfig *config, const PtStream *stream, uint64_t offset);
