#include "decode/pt/flow_state.h"

// The decoder's state in registers. Nothing here calls out; whatever is not cached or common ends the sprint.
typedef struct {
    const BlockTables *tables;
    const uint8_t *bit;
    const uint8_t *limit; // the bits from here on follow the next cue
    const uint8_t *stop;  // the limit, unless that cue is a target
    BlockId *step;
    FlowEvent *event;
    uint32_t instructions;
    Hop at;
} Sprint;

#define INLINE static inline __attribute__((always_inline))

INLINE Hop next_hop(const Sprint *sprint, BlockId block, unsigned which)
{
    // Each hop waits for the one before. The empty statement keeps the compiler from adding `which` within
    // that chain.
    const _Atomic Hop *column = &sprint->tables->links->next[which];
    __asm__("" : "+r"(column));
    return atomic_load_explicit(column + (size_t)block * 2, memory_order_acquire);
}

INLINE void run_block(Sprint *sprint, BlockId block, Hop next)
{
    *sprint->step++ = block;
    sprint->instructions += sprint->tables->instructions[block];
    sprint->at = next;
}

INLINE void emit(const FlowDecoder *decoder, Sprint *sprint, EventKind kind, uint64_t value)
{
    FlowEvent *event = sprint->event++;
    event->value = value;
    event->instructions = sprint->instructions;
    event->kind = kind;
    event->step = (uint32_t)(sprint->step - decoder->flow.path);
}

INLINE void emit_transfer(const FlowDecoder *decoder, Sprint *sprint, EventKind kind, BlockId from)
{
    uint64_t to = hop_block(sprint->at);
    // One store for both ids, which the summary reads as one.
    emit(decoder, sprint, kind,
         G_BYTE_ORDER == G_LITTLE_ENDIAN ? from | to << 32 : to | (uint64_t)from << 32);
}

INLINE void rebase(FlowDecoder *decoder, Sprint *sprint, uint64_t bias)
{
    if (bias != decoder->now.bias)
        emit(decoder, sprint, EVENT_REBASE, decoder->now.bias = bias);
}

INLINE void push_return(FlowDecoder *decoder, BlockId call)
{
    FlowProgress *now = &decoder->now;
    decoder->returns[now->return_depth++ % RETURN_STACK_SIZE] = (PendingReturn){now->bias, call};
}

INLINE void face_cue(FlowDecoder *decoder, Sprint *sprint, const Cue *cue)
{
    decoder->now.cue = cue;
    sprint->limit = decoder->cues->bits + cue->bit;
    sprint->stop = cue->kind == CUE_TARGET ? NULL : sprint->limit;
    decoder->now.target = &decoder->targets[flow_target_slot(cue->value)];
    __builtin_prefetch(decoder->now.target);
}

INLINE bool run_compressed_return(FlowDecoder *decoder, Sprint *sprint, BlockId block)
{
    FlowProgress *now = &decoder->now;
    const PendingReturn *pending = &decoder->returns[(now->return_depth - 1) % RETURN_STACK_SIZE];
    Hop next = next_hop(sprint, pending->call, 0);
    if (G_UNLIKELY(next == 0) || G_UNLIKELY(now->return_depth == 0) || G_UNLIKELY(!*sprint->bit))
        return false;
    sprint->bit++;
    now->return_depth--;
    run_block(sprint, block, next);
    emit_transfer(decoder, sprint, EVENT_RETURN, block);
    rebase(decoder, sprint, pending->bias);
    return true;
}

INLINE bool run_to_target(FlowDecoder *decoder, Sprint *sprint, BlockId block, LinkKind kind)
{
    FlowProgress *now = &decoder->now;
    const Target *target = now->target;
    if (G_UNLIKELY(sprint->bit != sprint->limit || target->address != now->cue->value ||
                   target->key != flow_target_key(now->layout, now->cue->mode) || target->block == NO_BLOCK))
        return false;
    face_cue(decoder, sprint, now->cue + 1);
    run_block(sprint, block, target->block | (Hop)target->link_kind << BLOCK_ID_BITS);
    if (kind == LINK_INDIRECT_JUMP) {
        if (sprint->tables->functions[target->block] != sprint->tables->functions[block])
            emit_transfer(decoder, sprint, EVENT_JUMP, block);
    } else if (kind == LINK_INDIRECT_CALL) {
        push_return(decoder, block);
        emit_transfer(decoder, sprint, EVENT_CALL, block);
    } else {
        now->return_depth -= now->return_depth > 0;
        emit_transfer(decoder, sprint, EVENT_RETURN, block);
    }
    rebase(decoder, sprint, target->bias);
    return true;
}

INLINE bool run_direct(FlowDecoder *decoder, Sprint *sprint, BlockId block, LinkKind kind)
{
    Hop next = next_hop(sprint, block, 1);
    if (G_UNLIKELY(next == 0))
        return false;
    run_block(sprint, block, next);
    if (kind == LINK_CALL)
        push_return(decoder, block);
    if (kind != LINK_STRAIGHT)
        emit_transfer(decoder, sprint, kind == LINK_CALL ? EVENT_CALL : EVENT_JUMP, block);
    return true;
}

INLINE bool run_unconditional(FlowDecoder *decoder, Sprint *sprint)
{
    BlockId block = hop_block(sprint->at);
    LinkKind kind = hop_kind(sprint->at);
    // A CPU predicts these tests better than the one jump of a switch.
    if (kind == LINK_INDIRECT_JUMP)
        return run_to_target(decoder, sprint, block, LINK_INDIRECT_JUMP);
    if (kind == LINK_RETURN)
        return sprint->bit != sprint->limit ? run_compressed_return(decoder, sprint, block)
                                            : run_to_target(decoder, sprint, block, LINK_RETURN);
    if (kind == LINK_CALL) {
        if (!run_direct(decoder, sprint, block, LINK_CALL))
            return false;
        // A call through the PLT is common enough to have a path of its own.
        return hop_kind(sprint->at) != LINK_INDIRECT_JUMP || sprint->bit == sprint->stop ||
               run_to_target(decoder, sprint, hop_block(sprint->at), LINK_INDIRECT_JUMP);
    }
    if (kind == LINK_STRAIGHT)
        return run_direct(decoder, sprint, block, LINK_STRAIGHT);
    if (kind == LINK_TAIL_JUMP)
        return run_direct(decoder, sprint, block, LINK_TAIL_JUMP);
    return kind == LINK_INDIRECT_CALL && run_to_target(decoder, sprint, block, LINK_INDIRECT_CALL);
}

// With the bits used up, code may run on only if a target comes next: anything else could stop it midway.
INLINE bool may_run_on(FlowDecoder *decoder, Sprint *sprint)
{
    FlowProgress *now = &decoder->now;
    if (G_LIKELY(sprint->bit != sprint->stop))
        return true;
    if (now->cue->kind != CUE_TIME || now->cue->value >= MIN(now->handover, now->layout_until))
        return false;
    emit(decoder, sprint, EVENT_TIME, now->time = now->cue->value);
    face_cue(decoder, sprint, now->cue + 1);
    return sprint->bit != sprint->stop;
}

INLINE bool run(FlowDecoder *decoder, Sprint *sprint)
{
    for (unsigned budget = SPRINT_LENGTH; budget > 0; budget--) {
        // A conditional block's hop is its id, as its kind is 0.
        while (hop_kind(sprint->at) == LINK_CONDITIONAL && G_LIKELY(sprint->bit != sprint->limit)) {
            Hop next = next_hop(sprint, sprint->at, *sprint->bit);
            if (G_UNLIKELY(next == 0))
                return true;
            sprint->bit++;
            run_block(sprint, sprint->at, next);
        }
        if (G_UNLIKELY(!may_run_on(decoder, sprint)))
            return false;
        if (G_UNLIKELY(!run_unconditional(decoder, sprint)) &&
            (hop_kind(sprint->at) != LINK_CONDITIONAL || sprint->bit == sprint->limit))
            return true;
    }
    return false;
}

bool flow_sprint(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    const Cues *cues = decoder->cues;
    // Each turn of the budget runs two blocks at most, and emits their transfers, a time and a new bias.
    flow_reserve(decoder, cues->bit_count - now->bit + 2 * (size_t)SPRINT_LENGTH, 4 * (size_t)SPRINT_LENGTH);
    Sprint sprint = {
        .tables = decoder->graph->tables,
        .bit = cues->bits + now->bit,

        .step = decoder->flow.path + now->length.steps,
        .event = decoder->flow.events + now->length.events,
        .instructions = now->length.instructions,
        .at = graph_hop(decoder->graph, now->block),
    };
    face_cue(decoder, &sprint, now->cue);
    bool needs_step = run(decoder, &sprint);
    now->bit = (uint32_t)(sprint.bit - cues->bits);
    now->length = (FlowMark){.steps = (uint32_t)(sprint.step - decoder->flow.path),
                             .events = (uint32_t)(sprint.event - decoder->flow.events),
                             .instructions = sprint.instructions};
    now->block = hop_block(sprint.at);
    return needs_step;
}
