// The first half of decoding: a PSB block's packets become a row of taken bits and a row of cues.
// It needs no code. In two rows, a TIP that the CPU deferred behind later bits needs no special care.
#pragma once

#include "decode/input/psb.h"

// Far above the 64 KiB between PSBs that CPUs offer. The rest of a longer block is a gap.
#define MAX_BLOCK_BYTES (UINT64_C(8) << 20)

typedef enum {
    CUE_TARGET,    // TIP
    CUE_TIME,      // the value is in nanoseconds, and never falls
    CUE_ENABLE,    // TIP.PGE
    CUE_DISABLE,   // TIP.PGD; the value may be 0
    CUE_SYNC,      // flow stands here: at a PSB, after an overflow, or at a PTWRITE
    CUE_INTERRUPT, // came before the instruction here; a target or a disable follows
    CUE_TRANSACTION_BEGIN,
    CUE_TRANSACTION_COMMIT,
    CUE_TRANSACTION_ABORT, // like an interrupt
    CUE_PTWRITE,           // the value is the payload
    CUE_GAP,               // the value is a GapCause
    CUE_END,               // the last cue; the value is where the next block goes on, or 0
} CueKind;

typedef struct {
    uint64_t value; // an address, unless the kind says otherwise
    uint32_t bit;   // how many bits came before it
    uint8_t kind;   // CueKind
    uint8_t mode;   // ExecutionMode, of an address
    bool restarts;  // CUE_TIME: a TSC outside PSB+, which the CPU sends when the kernel turns tracing back on
} Cue;

typedef struct {
    uint8_t *bits; // 0 or 1
    Cue *cues;
    uint32_t bit_count, cue_count;
    uint64_t end_time; // of the next block; END_OF_TIME if it is unknown

    size_t capacity; // in bytes of trace
    GByteArray *scratch;
} Cues;

Cues *cues_new(void);
void cues_free(Cues *cues);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cues, cues_free)

// Replaces the content with the block's.
void cues_read(Cues *cues, const PtConfig *config, const PtStream *stream, const PsbBlock *block);

// What the status packets after a PSB say.
typedef struct {
    uint64_t time;    // NO_TIME if they have none
    uint64_t address; // 0 while tracing is off
} PsbStatus;

PsbStatus cues_read_status(const PtConfig *config, const PtStream *stream, uint64_t offset);
