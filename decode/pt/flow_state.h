// The flow decoder's state, shared by its parts: flow.c takes the cues, flow_step.c follows the code one
// block at a time, flow_sprint.c does the same for the common blocks at speed, flow_owner.c cuts spans, and
// flow_output.c writes the result.
#pragma once

#include "decode/pt/errata.h"
#include "decode/pt/flow.h"
#include "decode/pt/packet_scan.h"

enum {
    RETURN_STACK_SIZE = 64, // as in the CPU
    TARGET_CACHE_BITS = 13,
    FAST_PATH_LENGTH = 512, // branches other than conditional ones
    // With 128 instructions in a block, this keeps their count within 32 bits.
    MAX_PATH_STEPS = 1 << 24,
};

typedef enum {
    STATUS_OFF, // tracing is off
    STATUS_ON,
    STATUS_LOST, // in a gap, until the next cue with an address
} FlowStatus;

// A run-time address, resolved.
typedef struct {
    _Alignas(32) uint64_t address;
    uintptr_t key; // the layout and the execution mode
    uint64_t bias;
    BlockId block; // NO_BLOCK if there is no code
    BinaryId binary;
    uint8_t link_kind;
} CachedTarget;

typedef struct {
    uint64_t bias;
    BlockId call;
} PendingReturn;

// A length of the output, to which it can be cut back.
typedef struct {
    uint32_t steps, events, instructions;
} FlowMark;

// What starts anew with each PSB block.
typedef struct {
    const FlowSource *source;
    const PsbBlock *psb;
    struct pt_errata errata;
    const PacketEvent *packet;
    uint32_t bit;
    const CachedTarget *target;   // in a sprint: where the cache would hold the cue's
    const PacketEvent *next_time; // the first PACKET_TIME or PACKET_END at or after some earlier cue
    uint64_t time;

    FlowStatus status;
    BlockId block; // the next to run, while STATUS_ON
    uint64_t bias;
    uint32_t return_depth;
    FlowMark length;
    FlowMark settled; // the trace bears out the output up to here

    uint64_t expected;     // the address at which flow that left by a system call or interrupt should go on
    uint64_t interrupted;  // the same, if it was an interrupt
    BinaryId lost_in;      // whose code was missing last
    bool was_lost;         // since flow was last on
    GapCause cause;        // of the open gap
    uint64_t hidden_until; // the first time after a gap that hides packets, or END_OF_TIME
    bool on_probation;     // since a bad packet, too little has fitted to be sure of the addresses
    FlowMark probation;
    const PacketEvent *probation_packet;

    const MemoryMap *memory_map;
    uint64_t memory_map_until,
        handover; // the times at which the layout, and the owner of kernel flow, change
} FlowProgress;

struct FlowDecoder {
    Graph *graph;
    PacketScan *packets;
    Flow flow;
    size_t path_capacity, event_capacity;
    FlowProgress now;
    PendingReturn returns[RETURN_STACK_SIZE];
    CachedTarget targets[1 << TARGET_CACHE_BITS];
};

static inline uintptr_t flow_target_key(const MemoryMap *memory_map, unsigned mode)
{
    return (uintptr_t)memory_map + mode;
}

static inline size_t flow_target_slot(uint64_t address)
{
    return (address * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - TARGET_CACHE_BITS);
}

static inline bool flow_has_span(const FlowDecoder *decoder)
{
    return decoder->flow.spans->len > 0;
}

static inline FlowSpan *flow_open_span(const FlowDecoder *decoder)
{
    return &g_array_index(decoder->flow.spans, FlowSpan, decoder->flow.spans->len - 1);
}

// flow_output.c
void flow_reserve(FlowDecoder *decoder, size_t steps, size_t events);
FlowEvent *flow_emit(FlowDecoder *decoder, FlowEventKind kind, uint64_t value);
void flow_emit_transfer(FlowDecoder *decoder, FlowEventKind kind, BlockId from, BlockId to);
void flow_emit_gap(FlowDecoder *decoder, GapCause cause, Place place);
void flow_emit_block(FlowDecoder *decoder, BlockId block);
// Drops the blocks after the mark, and the events that came of them.
void flow_retract(FlowDecoder *decoder, FlowMark mark);
// Flow goes out of sight before the next block, if it was on.
void flow_pause(FlowDecoder *decoder);
// Opens a gap, unless one is open. `address` is that of the code at fault, or 0.
void flow_lose(FlowDecoder *decoder, GapCause cause, uint64_t address);
void flow_count_loss(FlowDecoder *decoder, uint32_t branches);

// flow_step.c
const CachedTarget *flow_resolve(FlowDecoder *decoder, uint64_t address, ExecutionMode mode);
uint64_t flow_address(const FlowDecoder *decoder);
// Flow comes into sight. `how` is FLOW_ARRIVE or FLOW_ENTER.
void flow_arrive(FlowDecoder *decoder, FlowEventKind how, uint64_t address, ExecutionMode mode);
// Runs one block, with the bit or target that it needs.
void flow_step(FlowDecoder *decoder);
// Whether flow comes to the address, or to missing code, without a branch that needs trace.
bool flow_can_reach(FlowDecoder *decoder, uint64_t address);
// Runs up to the address. False, in a gap, if flow does not get there.
bool flow_run_to(FlowDecoder *decoder, uint64_t address);
void flow_run_to_disable(FlowDecoder *decoder, uint64_t target);
void flow_run_past_ptwrite(FlowDecoder *decoder);
// Opens a gap if the code goes round without using the trace.
void flow_check_for_loop(FlowDecoder *decoder);

// flow_sprint.c: runs blocks while bits or targets come next. True if it stopped at a block for flow_step().
bool flow_fast_path(FlowDecoder *decoder);

// flow_owner.c
// Settles who owns the flow that begins here, and opens a span if that is not the open one's owner.
void flow_claim(FlowDecoder *decoder, uint64_t address);
void flow_return_to_user(FlowDecoder *decoder, uint64_t address);
// Gives the open gap, if it hides packets, also to each later task that came on the CPU by this time.
void flow_spread_gap(FlowDecoder *decoder, uint64_t time);
void flow_take_time(FlowDecoder *decoder, uint64_t time);
void flow_switch_task(FlowDecoder *decoder);
void flow_close_span(FlowDecoder *decoder);
