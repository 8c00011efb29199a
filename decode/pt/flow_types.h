// The flow decoder's input and output. A Flow is a path, which lists the basic blocks that ran, and a list of
// events, each of which knows how much of the path came before it.
#pragma once

#include "decode/input/psb.h"
#include "decode/pt/cpu_timeline.h"
#include "decode/pt/gap.h"
#include "decode/pt/graph.h"

typedef enum {
    // Transfers between functions, with `from` and `to`.
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_JUMP,  // to another function, with or without a branch
    FLOW_ENTER, // a traced system call or interrupt; it follows a FLOW_LEAVE, and has no `from`

    // Flow leaves the trace and comes back. A pair is left out if flow comes back where it was expected.
    FLOW_LEAVE,      // `value` is the place where flow should come back, or NO_PLACE
    FLOW_EXIT,       // flow leaves by a return
    FLOW_FAR_RETURN, // from a system call or interrupt
    FLOW_GAP,        // `value` is the place of missing or wrong code, or NO_PLACE
    FLOW_ARRIVE,     // at `to`
    FLOW_PROGRAM,    // `value` counts the process's execs; it precedes a span's first arrival and each change
    FLOW_TRANSACTION_BEGIN,
    FLOW_TRANSACTION_COMMIT,
    FLOW_TRANSACTION_ABORT,

    // Only from a decoder with a memo. The fragments with the ids from index `from` up to `to` ran. Their
    // basic blocks are not in the path, and of the times among them only the last is emitted.
    FLOW_FRAGMENTS,
    FLOW_FRAGMENTS_END, // follows at once, to count their instructions

    // Passive events, which leave the call stack alone.
    FLOW_TIME,      // `value` is in nanoseconds
    FLOW_REBASE,    // `value` is the new bias: a run-time address is the address of a place plus the bias
    FLOW_INTERRUPT, // before the instruction at the place in `value`
    FLOW_PTWRITE,   // `value` is the payload
} FlowEventKind;

#define FIRST_PASSIVE_EVENT FLOW_TIME

typedef struct {
    union {
        struct {
            BlockId from, to;
        };
        uint64_t value;
    };
    uint32_t instructions; // of the PSB block that ran before the event
    uint32_t blocks;       // basic blocks of the path that ran before the event
    uint8_t kind;          // FlowEventKind
    union {
        uint8_t cause;       // FLOW_GAP: GapCause
        uint8_t last_length; // FLOW_LEAVE: of the instruction that left; 0 for an interrupt
    };
    union {
        bool goes_on; // FLOW_GAP: the gap began in the previous PSB block, and was counted there
        bool is_call; // FLOW_LEAVE: by a near call
    };
} FlowEvent;

// The part of a Flow that one task ran without a switch.
typedef struct {
    uint32_t timeslice;              // the owner, or NO_TIMESLICE
    uint32_t first_block, end_block; // indexes into the path
    uint32_t first_event, end_event;
    uint32_t first_instruction, end_instruction;
    uint32_t gaps, ptwrites;
    uint64_t start_time, end_time; // NO_TIME if untimed
    uint64_t bias;                 // at the span's start
    bool in_doubt;                 // another task may have run part of the span
} FlowSpan;

// Branches that could not be followed because a binary's code is missing.
typedef struct {
    uint32_t span;
    uint32_t branches;
    BinaryId binary;
} FlowLoss;

// A short stretch of flow that the decoder has memoised. Its events are calls, returns and jumps, and then a
// FLOW_FRAGMENTS_END. They count instructions and basic blocks from the fragment's start.
typedef struct {
    uint32_t first_block, blocks; // in the table's path, where the block that runs next follows them
    uint32_t first_event;
} Fragment;

typedef uint16_t FragmentId;

#define MAX_FRAGMENTS (1 << 16)

typedef struct {
    Fragment *fragments; // by FragmentId
    BlockId *path;
    FlowEvent *events;
} FragmentTable;

typedef struct {
    BlockId *path;
    FlowEvent *events;
    GArray *spans;         // FlowSpan
    GArray *losses;        // FlowLoss
    bool has_system_calls; // if not, no block of the path ends in one

    // For FLOW_FRAGMENTS.
    const FragmentTable *fragments;
    const FragmentId *fragment_ids;
} Flow;

// One PT stream, with all that decoding it needs. Decoders only read it.
typedef struct {
    const PtConfig *config;
    const PtStream *stream;
    CpuTimeline timeline;
    GArray *filters; // FilterRange
} FlowSource;

typedef struct FlowDecoder FlowDecoder;
