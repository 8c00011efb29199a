// Describes the packets of a PSB block as text, for `dump --packets`.
#pragma once

#include "decode/input/psb.h"

typedef struct {
    uint64_t offset; // in the stream
    const uint8_t *bytes;
    size_t size;
    const char *name;    // as in Intel's manual, such as "TIP.PGE"; "BAD" or "CUT" for the rest of a block
    const char *payload; // empty for none. Addresses are whole, not as compressed.
} PacketText;

// Visits each packet in order until `visit` returns false. Consecutive PADs count as one packet. A PacketText
// is valid only during its visit.
void packet_text_list(CpuModel cpu, const PtStream *stream, PsbBlock block,
                      bool (*visit)(void *data, const PacketText *packet), void *data);
