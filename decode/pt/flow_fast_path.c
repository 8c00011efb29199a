// The decoder's inner loop. It follows only links and targets that are already cached, calls no function, and
// leaves every other case to flow_slow_path.c.
#include "decode/pt/flow_state.h"

// The part of the decoder's state that the loop keeps in registers.
typedef struct {
    const BlockTables *tables;
    const uint8_t *bit;   // the next TNT bit
    const uint8_t *limit; // the bits from here on come after the next packet event
    const uint8_t *stop;  // the same as `limit`, or NULL if that event is a target
    BlockId *path;        // where the next basic block goes
    FlowEvent *event;     // where the next event goes
    uint32_t instructions;
    Edge at; // the next basic block to run
} FastPath;

#define INLINE static inline __attribute__((always_inline))

INLINE Edge next_edge(const FastPath *fast, BlockId block, unsigned which)
{
    // Each load of an edge waits for the previous load. The empty asm statement keeps the compiler from
    // adding `which` within that chain of dependencies.
    const _Atomic Edge *column = &fast->tables->links->next[which];
    __asm__("" : "+r"(column));
    return atomic_load_explicit(column + (size_t)block * 2, memory_order_acquire);
}

INLINE void run_block(FastPath *fast, BlockId block, Edge next)
{
    *fast->path++ = block;
    fast->instructions += fast->tables->instructions[block];
    fast->at = next;
}

INLINE void emit(const FlowDecoder *decoder, FastPath *fast, FlowEventKind kind, uint64_t value)
{
    FlowEvent *event = fast->event++;
    event->value = value;
    event->instructions = fast->instructions;
    event->kind = kind;
    event->blocks = (uint32_t)(fast->path - decoder->flow.path);
}

INLINE void emit_transfer(const FlowDecoder *decoder, FastPath *fast, FlowEventKind kind, BlockId from)
{
    uint64_t to = edge_block(fast->at);
    // One store for both ids: the summariser loads them as one word, which would stall after two stores.
    emit(decoder, fast, kind, G_BYTE_ORDER == G_LITTLE_ENDIAN ? from | to << 32 : to | (uint64_t)from << 32);
}

INLINE void rebase(FlowDecoder *decoder, FastPath *fast, uint64_t bias)
{
    if (bias == decoder->now.bias)
        return;
    decoder->now.bias = bias;
    emit(decoder, fast, FLOW_REBASE, bias);
}

INLINE void push_return(FlowDecoder *decoder, BlockId call)
{
    FlowProgress *now = &decoder->now;
    decoder->returns[now->return_depth++ % RETURN_STACK_SIZE] =
        (PendingReturn){.bias = now->bias, .call = call};
}

// Makes `packet` the next packet event.
INLINE void set_next_packet(FlowDecoder *decoder, FastPath *fast, const PacketEvent *packet)
{
    decoder->now.packet = packet;
    fast->limit = decoder->packets->bits + packet->bit;
    fast->stop = packet->kind == PACKET_TARGET ? NULL : fast->limit;
    decoder->now.target = &decoder->targets[flow_target_slot(packet->value)];
    __builtin_prefetch(decoder->now.target);
}

// Each of the run_* functions returns false, having changed nothing, where the slow path is needed.
INLINE bool run_compressed_return(FlowDecoder *decoder, FastPath *fast, BlockId block)
{
    FlowProgress *now = &decoder->now;
    const PendingReturn *pending = &decoder->returns[(now->return_depth - 1) % RETURN_STACK_SIZE];
    Edge next = next_edge(fast, pending->call, 0);
    if (G_UNLIKELY(next == 0) || G_UNLIKELY(now->return_depth == 0) || G_UNLIKELY(!*fast->bit))
        return false;

    fast->bit++;
    now->return_depth--;
    run_block(fast, block, next);
    emit_transfer(decoder, fast, FLOW_RETURN, block);
    rebase(decoder, fast, pending->bias);
    return true;
}

INLINE bool run_to_target(FlowDecoder *decoder, FastPath *fast, BlockId block, LinkKind kind)
{
    FlowProgress *now = &decoder->now;
    const CachedTarget *target = now->target;
    if (G_UNLIKELY(fast->bit != fast->limit || target->address != now->packet->value ||
                   target->key != flow_target_key(now->memory_map, now->packet->mode) ||
                   target->block == NO_BLOCK))
        return false;

    set_next_packet(decoder, fast, now->packet + 1);
    run_block(fast, block, target->block | (Edge)target->link_kind << BLOCK_ID_BITS);
    if (kind == LINK_INDIRECT_JUMP) {
        if (fast->tables->functions[target->block] != fast->tables->functions[block])
            emit_transfer(decoder, fast, FLOW_JUMP, block);
    } else if (kind == LINK_INDIRECT_CALL) {
        push_return(decoder, block);
        emit_transfer(decoder, fast, FLOW_CALL, block);
    } else {
        now->return_depth -= now->return_depth > 0;
        emit_transfer(decoder, fast, FLOW_RETURN, block);
    }
    rebase(decoder, fast, target->bias);
    return true;
}

INLINE bool run_direct(FlowDecoder *decoder, FastPath *fast, BlockId block, LinkKind kind)
{
    Edge next = next_edge(fast, block, 1);
    if (G_UNLIKELY(next == 0))
        return false;

    run_block(fast, block, next);
    if (kind == LINK_CALL)
        push_return(decoder, block);
    if (kind != LINK_STRAIGHT)
        emit_transfer(decoder, fast, kind == LINK_CALL ? FLOW_CALL : FLOW_JUMP, block);
    return true;
}

INLINE bool run_unconditional(FlowDecoder *decoder, FastPath *fast)
{
    BlockId block = edge_block(fast->at);
    LinkKind kind = edge_kind(fast->at);

    // A CPU predicts these tests better than the one jump of a switch.
    if (kind == LINK_INDIRECT_JUMP)
        return run_to_target(decoder, fast, block, LINK_INDIRECT_JUMP);
    if (kind == LINK_RETURN) {
        if (fast->bit != fast->limit)
            return run_compressed_return(decoder, fast, block);
        return run_to_target(decoder, fast, block, LINK_RETURN);
    }
    if (kind == LINK_CALL) {
        if (!run_direct(decoder, fast, block, LINK_CALL))
            return false;
        // A call through the PLT is common enough to have a path of its own.
        if (edge_kind(fast->at) != LINK_INDIRECT_JUMP || fast->bit == fast->stop)
            return true;
        return run_to_target(decoder, fast, edge_block(fast->at), LINK_INDIRECT_JUMP);
    }
    if (kind == LINK_STRAIGHT)
        return run_direct(decoder, fast, block, LINK_STRAIGHT);
    if (kind == LINK_TAIL_JUMP)
        return run_direct(decoder, fast, block, LINK_TAIL_JUMP);
    if (kind == LINK_INDIRECT_CALL)
        return run_to_target(decoder, fast, block, LINK_INDIRECT_CALL);
    return false;
}

// Once the bits are used up, code may continue only if a target comes next, since any other packet could stop
// flow in the middle of a block. A time that changes nothing else is taken on the way.
INLINE bool may_continue(FlowDecoder *decoder, FastPath *fast)
{
    FlowProgress *now = &decoder->now;
    if (G_LIKELY(fast->bit != fast->stop))
        return true;
    if (now->packet->kind != PACKET_TIME || now->packet->value >= MIN(now->handover, now->memory_map_until))
        return false;

    now->time = now->packet->value;
    emit(decoder, fast, FLOW_TIME, now->time);
    set_next_packet(decoder, fast, now->packet + 1);
    return fast->bit != fast->stop;
}

// True if it stopped at a block that needs the slow path.
INLINE bool run(FlowDecoder *decoder, FastPath *fast)
{
    for (unsigned budget = FAST_PATH_LENGTH; budget > 0; budget--) {
        // The edge to a conditional block equals the block's id, as LINK_CONDITIONAL is 0.
        while (edge_kind(fast->at) == LINK_CONDITIONAL && G_LIKELY(fast->bit != fast->limit)) {
            Edge next = next_edge(fast, fast->at, *fast->bit);
            if (G_UNLIKELY(next == 0))
                return true;
            fast->bit++;
            run_block(fast, fast->at, next);
        }

        if (G_UNLIKELY(!may_continue(decoder, fast)))
            return false;
        if (G_UNLIKELY(!run_unconditional(decoder, fast)) &&
            (edge_kind(fast->at) != LINK_CONDITIONAL || fast->bit == fast->limit))
            return true;
    }
    return false;
}

bool flow_fast_path(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    const PacketScan *packets = decoder->packets;
    // Each iteration of the budget runs two blocks at most, and emits their transfers, a time and a new bias.
    flow_reserve(decoder, packets->bit_count - now->bit + 2 * (size_t)FAST_PATH_LENGTH,
                 4 * (size_t)FAST_PATH_LENGTH);

    FastPath fast = {
        .tables = decoder->graph->tables,
        .bit = packets->bits + now->bit,
        .path = decoder->flow.path + now->length.blocks,
        .event = decoder->flow.events + now->length.events,
        .instructions = now->length.instructions,
        .at = graph_edge(decoder->graph, now->block),
    };

    set_next_packet(decoder, &fast, now->packet);
    bool needs_slow_path = run(decoder, &fast);

    now->bit = (uint32_t)(fast.bit - packets->bits);
    now->length = (FlowMark){.blocks = (uint32_t)(fast.path - decoder->flow.path),
                             .events = (uint32_t)(fast.event - decoder->flow.events),
                             .instructions = fast.instructions};
    now->block = edge_block(fast.at);
    return needs_slow_path;
}
