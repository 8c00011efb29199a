// The flow decoder: a PSB block becomes a path through the graph, with events along it, cut into spans.
#pragma once

#include "decode/input/psb.h"
#include "decode/pt/cpu_timeline.h"
#include "decode/pt/gap.h"
#include "decode/pt/graph.h"

typedef enum {
    // Transfers, with `from` and `to`.
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_JUMP,  // to another function, with or without a branch
    FLOW_ENTER, // a traced system call or interrupt; it follows an FLOW_LEAVE, and has no `from`

    // Flow goes out of sight and comes back. A pair is left out if it comes back where it was expected.
    FLOW_LEAVE,      // `value` is the place where it should come back, or NO_PLACE
    FLOW_EXIT,       // by a return
    FLOW_FAR_RETURN, // from a system call or interrupt
    FLOW_GAP,        // `value` is the place of missing or wrong code, or NO_PLACE
    FLOW_ARRIVE,     // at `to`
    FLOW_PROGRAM,    // `value` counts the process's execs; it precedes a span's first arrival and each change
    FLOW_TRANSACTION_BEGIN,
    FLOW_TRANSACTION_COMMIT,
    FLOW_TRANSACTION_ABORT,

    // These leave the stack alone.
    FLOW_TIME,      // `value` is in nanoseconds
    FLOW_REBASE,    // run-time addresses are now those of places plus `value`
    FLOW_INTERRUPT, // before the instruction at the place in `value`
    FLOW_PTWRITE,
} FlowEventKind;

#define FIRST_PASSIVE_EVENT FLOW_TIME

typedef struct {
    union {
        struct {
            BlockId from, to;
        };
        uint64_t value;
    };
    uint32_t instructions; // in the PSB block before it
    uint32_t step;         // blocks of the path before it
    uint8_t kind;          // FlowEventKind
    union {
        uint8_t cause;       // FLOW_GAP: GapCause
        uint8_t last_length; // FLOW_LEAVE: of the instruction that left; 0 if it was an interrupt
    };
    union {
        bool goes_on; // FLOW_GAP: it began in the block before, and was counted there
        bool is_call; // FLOW_LEAVE: by a near call
    };
} FlowEvent;

typedef struct {
    uint32_t timeslice; // the owner, or NO_TIMESLICE
    uint32_t first_step, end_step;
    uint32_t first_event, end_event;
    uint32_t first_instruction, end_instruction;
    uint32_t gaps, ptwrites;
    uint64_t start_time, end_time; // NO_TIME if untimed
    uint64_t bias;                 // at its start
    bool in_doubt;                 // another task may have run part of it
} FlowSpan;

// Trace that could not be followed for want of a binary's code.
typedef struct {
    uint32_t span;
    uint32_t branches;
    BinaryId binary;
} FlowLoss;

typedef struct {
    BlockId *path;
    FlowEvent *events;
    GArray *spans;  // FlowSpan
    GArray *losses; // FlowLoss
} Flow;

// One stream, with all that decoding it needs. Decoders only read it.
typedef struct {
    const PtConfig *config;
    const PtStream *stream;
    CpuTimeline timeline;
    GArray *filters; // FilterRange
} FlowSource;

// One thread at a time may use a decoder.
typedef struct FlowDecoder FlowDecoder;

FlowDecoder *flow_decoder_new(Graph *graph);
void flow_decoder_free(FlowDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowDecoder, flow_decoder_free)

// The result depends only on the block, and holds until the decoder's next one.
const Flow *flow_decode(FlowDecoder *decoder, const FlowSource *source, const PsbBlock *block);
