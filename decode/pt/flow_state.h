// The flow decoder's state, shared by its parts:
//   flow.c            goes through a PSB block's packet events
//   flow_slow_path.c  follows the code one basic block at a time, and handles every case
//   flow_fast_path.c  does the same at speed, for the common blocks only
//   flow_memo.c       does the same by table lookup, for code that has run the same way before
//   flow_owner.c      decides which task owns the flow, and cuts it into spans
//   flow_stranded_calls.c  keeps the return stacks of tasks that a missing kernel switches out
//   flow_output.c     writes the path and the events
#pragma once

#include "decode/hash.h"
#include "decode/pt/errata.h"
#include "decode/pt/flow_types.h"
#include "decode/pt/packet_scan.h"

enum {
    RETURN_STACK_SIZE = 64, // as in the CPU
    TARGET_CACHE_BITS = 13,
    FAST_PATH_LENGTH = 512, // unconditional branches per call of flow_fast_path()
    // With at most 128 instructions in a basic block, this keeps a path's instruction count within 32 bits.
    MAX_PATH_BLOCKS = 1 << 24,
};

typedef enum {
    STATUS_OFF, // tracing is off
    STATUS_ON,
    STATUS_LOST, // in a gap, until the next packet with an address
} FlowStatus;

// A run-time address, resolved to its basic block.
typedef struct {
    _Alignas(32) uint64_t address;
    uintptr_t key; // flow_target_key() of the memory map and execution mode that it was resolved in
    uint64_t bias; // the run-time address less the address in the binary
    BlockId block; // NO_BLOCK if there is no code
    BinaryId binary;
    uint8_t link_kind;
} CachedTarget;

// An entry of the return stack, which mirrors the CPU's so that compressed returns can be followed.
typedef struct {
    uint64_t bias;
    BlockId call;
} PendingReturn;

typedef struct StrandedCalls StrandedCalls;

// A length of the output, to which the output can be cut back.
typedef struct {
    uint32_t blocks, events, instructions;
} FlowMark;

// The part of the decoder's state that starts anew with each PSB block.
typedef struct {
    const FlowSource *source;
    const PsbBlock *psb;
    struct pt_errata errata;
    bool uses_memo;

    const PacketEvent *packet;    // the next packet event to take
    uint32_t bit;                 // the index of the next TNT bit to take
    const CachedTarget *target;   // fast path only: the cache slot for the address of `packet`
    const PacketEvent *next_time; // remembers the last search ahead for a PACKET_TIME or PACKET_END
    uint64_t time;

    FlowStatus status;
    BlockId block; // the next to run, while STATUS_ON
    uint64_t bias;
    uint32_t return_depth;
    FlowMark length;
    FlowMark confirmed; // a packet's address has confirmed the output up to here, so it is never taken back

    uint64_t expected;     // the address at which flow that left by a system call or interrupt should resume
    uint64_t interrupted;  // the same, if it was an interrupt
    BinaryId lost_in;      // the binary whose code was missing last
    bool was_lost;         // a gap has opened since flow was last on
    GapCause cause;        // of the open gap
    uint64_t hidden_until; // the first time after a gap that hides packets, or END_OF_TIME

    // After a bad packet, addresses may be garbage. Output stays on probation until enough packets fit the
    // code.
    bool on_probation;
    FlowMark probation;                  // where the doubtful output begins
    const PacketEvent *probation_packet; // the packet at which flow resumed

    const MemoryMap *memory_map;
    uint64_t memory_map_until; // the time at which the memory map changes
    uint64_t handover;         // the time at which traced kernel flow passes to the next task
} FlowProgress;

struct FlowDecoder {
    Graph *graph;
    PacketScan *packets;
    struct FlowMemo *memo; // may be NULL
    StrandedCalls *stranded;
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
    return hash_word(address, TARGET_CACHE_BITS);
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

// Makes room for this many more basic blocks and events.
void flow_reserve(FlowDecoder *decoder, size_t blocks, size_t events);
FlowEvent *flow_emit(FlowDecoder *decoder, FlowEventKind kind, uint64_t value);
void flow_emit_transfer(FlowDecoder *decoder, FlowEventKind kind, BlockId from, BlockId to);
void flow_emit_gap(FlowDecoder *decoder, GapCause cause, Place place);
void flow_emit_block(FlowDecoder *decoder, BlockId block);
// Drops the basic blocks after the mark, and the events that they caused.
void flow_retract(FlowDecoder *decoder, FlowMark mark);
// If flow is on, it leaves the trace before the next basic block.
void flow_pause(FlowDecoder *decoder);
// Opens a gap, unless a gap is open already. `address` is that of the code at fault, or 0.
void flow_lose(FlowDecoder *decoder, GapCause cause, uint64_t address);
// Counts branches that could not be followed, if the open gap is from missing code.
void flow_count_loss(FlowDecoder *decoder, uint32_t branches);

// flow_slow_path.c

// The result is valid until the next call.
const CachedTarget *flow_resolve(FlowDecoder *decoder, uint64_t address, ExecutionMode mode);
// Where flow goes on after a block that ran with this bias: at its direct target if `taken`, else at its end.
CachedTarget flow_successor(FlowDecoder *decoder, BlockId from, uint64_t bias, bool taken);
// The run-time address of the next basic block.
uint64_t flow_address(const FlowDecoder *decoder);
// Flow enters the trace. `how` is FLOW_ARRIVE or FLOW_ENTER.
void flow_arrive(FlowDecoder *decoder, FlowEventKind how, uint64_t address, ExecutionMode mode);
// Runs one basic block, and takes the TNT bit or target that it needs.
void flow_run_block(FlowDecoder *decoder);
// Whether flow comes to the address, or to missing code, without a branch that needs trace.
bool flow_can_reach(FlowDecoder *decoder, uint64_t address);
// Whether the next instruction lies on a cycle that has no branch that needs trace.
bool flow_is_in_silent_loop(FlowDecoder *decoder);
// Runs up to the address. Returns false, with a gap open, if flow does not get there.
bool flow_run_to(FlowDecoder *decoder, uint64_t address);
// Runs through the branch that turned tracing off. `target` is the address in the TIP.PGD, or 0.
void flow_run_to_disable(FlowDecoder *decoder, uint64_t target);
void flow_run_past_ptwrite(FlowDecoder *decoder);
// Opens a gap if the code loops forever without using the trace.
void flow_check_for_loop(FlowDecoder *decoder);

// flow_stranded_calls.c

StrandedCalls *stranded_calls_new(void);
void stranded_calls_free(StrandedCalls *stranded);
// `is_incomplete` says that the CPU's return stack may hold calls of user code that the decoder has not seen.
void stranded_calls_reset(StrandedCalls *stranded, bool is_incomplete);
// If user code has left for a missing kernel, moves its calls out of the return stack, and keeps them.
void flow_strand_calls(FlowDecoder *decoder);
// Sets the return stack to the calls that the open span's task left to go on at `address`, or to none.
void flow_restore_calls(FlowDecoder *decoder, uint64_t address);
// Where the next basic block's compressed return must go, although the return stack is empty; or NULL.
const PendingReturn *flow_deduce_return(const FlowDecoder *decoder);

// flow_fast_path.c

// Runs basic blocks while TNT bits or targets come next. True if it stopped at a block that needs
// flow_run_block().
bool flow_fast_path(FlowDecoder *decoder);

// flow_owner.c

// Decides who owns the flow that begins here, and opens a span if the open span has another owner.
void flow_claim(FlowDecoder *decoder, uint64_t address);
void flow_return_to_user(FlowDecoder *decoder, uint64_t address);
// If the open gap hides packets, gives a gap also to each later task that came on the CPU by `time`.
void flow_spread_gap(FlowDecoder *decoder, uint64_t time);
void flow_take_time(FlowDecoder *decoder, uint64_t time);
// The kernel has reached __switch_to: the next task owns the flow from here on.
void flow_switch_task(FlowDecoder *decoder);
void flow_close_span(FlowDecoder *decoder);
// That of the open span's process.
const MemoryMap *flow_memory_map_at(FlowDecoder *decoder, uint64_t time);
