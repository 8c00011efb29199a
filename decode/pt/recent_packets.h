// The PT packets that libipt 2.0 does not know: PEBS blocks, Event Trace and triggers. None of them changes
// the flow, but each must be stepped over, and some own the FUP that follows them.
#pragma once

#include "decode/bytes.h"

#include <intel-pt.h>

typedef enum {
    RECENT_NONE,       // the bytes are another packet, or none
    RECENT_CUT,        // the bytes end within the packet
    RECENT_BBP,        // begins a PEBS block of `type`
    RECENT_BIP,        // an item of the block: `type` is its id
    RECENT_BEP,        // ends the block
    RECENT_CFE,        // a control flow event of `type`, such as an interrupt; `value` is its vector
    RECENT_EVD,        // data of `type` for the next CFE
    RECENT_TRIG,       // `value` has a bit for each trigger that fired
    RECENT_BROKEN_TMA, // a TMA that erratum SKZ84 has corrupted, with the stray byte after it
} RecentKind;

typedef struct {
    RecentKind kind;
    uint8_t size; // in bytes
    uint8_t type;
    bool owns_fup; // the next FUP only says where this happened, and is not an interrupt
    uint64_t value;
} RecentPacket;

// What earlier packets of a PSB block mean for the next. Start with zeros, apart from the erratum.
typedef struct {
    bool has_skz84;
    uint8_t item_size; // of the open PEBS block's items; 0 outside a block, where their headers are TNTs
} RecentContext;

// Reads the packet at the start of `bytes`, if it is one of these.
RecentPacket recent_packet_read(RecentContext *context, Bytes bytes);

// To be called for each packet that libipt has read: most kinds end a PEBS block that lacks its BEP.
void recent_packet_saw_other(RecentContext *context, enum pt_packet_type type);
