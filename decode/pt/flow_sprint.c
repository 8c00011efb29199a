#include "decode/pt/flow_state.h"

// The decoder's state in registers. Nothing here calls out; whatever is not cached or common ends the sprint.
typedef struct {
    const Link *links;
    const uint8_t *bits, *bit;
    const uint8_t *limit; // the bits from here on follow the next cue
    const Cue *cue;
    BlockId *path, *step;
    FlowEvent *event;
    uint32_t instructions, return_depth;
    BlockId block;
    uint64_t bias;
} Sprint;

#define INLINE static inline __attribute__((always_inline))

INLINE BlockId next_block(const Link *link, unsigned which)
{
    return atomic_load_explicit(&link->next[which], memory_order_acquire);
}

INLINE void run_block(Sprint *sprint, const Link *link)
{
    *sprint->step++ = sprint->block;
    sprint->instructions += link->instructions;
}

INLINE FlowEvent *emit(Sprint *sprint, EventKind kind)
{
    FlowEvent *event = sprint->event++;
    event->instructions = sprint->instructions;
    event->step = (uint32_t)(sprint->step - sprint->path);
    event->kind = kind;
    return event;
}

INLINE void transfer(Sprint *sprint, EventKind kind, BlockId to)
{
    FlowEvent *event = emit(sprint, kind);
    event->from = sprint->block;
    event->to = to;
}

INLINE void rebase(Sprint *sprint, uint64_t bias)
{
    if (bias != sprint->bias)
        emit(sprint, EVENT_REBASE)->value = sprint->bias = bias;
}

INLINE void push_return(FlowDecoder *decoder, Sprint *sprint)
{
    decoder->returns[sprint->return_depth++ % RETURN_STACK_SIZE] =
        (PendingReturn){sprint->bias, sprint->block};
}

INLINE bool run_compressed_return(FlowDecoder *decoder, Sprint *sprint, const Link *link)
{
    const PendingReturn *pending = &decoder->returns[(sprint->return_depth - 1) % RETURN_STACK_SIZE];
    BlockId next = next_block(&sprint->links[pending->call], 0);
    if (G_UNLIKELY(!*sprint->bit || sprint->return_depth == 0 || next == NO_BLOCK))
        return false;
    sprint->bit++;
    sprint->return_depth--;
    run_block(sprint, link);
    transfer(sprint, EVENT_RETURN, next);
    rebase(sprint, pending->bias);
    sprint->block = next;
    return true;
}

INLINE bool run_to_target(FlowDecoder *decoder, Sprint *sprint, const Link *link)
{
    const Cue *cue = sprint->cue;
    const Target *target = &decoder->targets[flow_target_slot(cue->value)];
    if (G_UNLIKELY(sprint->bit != sprint->limit || target->address != cue->value ||
                   target->key != flow_target_key(decoder->now.layout, cue->mode) ||
                   target->block == NO_BLOCK))
        return false;
    sprint->limit = sprint->bits + (++sprint->cue)->bit;
    run_block(sprint, link);
    if (link->kind == LINK_INDIRECT_JUMP) {
        if (sprint->links[target->block].function != link->function)
            transfer(sprint, EVENT_JUMP, target->block);
    } else if (link->kind == LINK_INDIRECT_CALL) {
        push_return(decoder, sprint);
        transfer(sprint, EVENT_CALL, target->block);
    } else {
        sprint->return_depth -= sprint->return_depth > 0;
        transfer(sprint, EVENT_RETURN, target->block);
    }
    rebase(sprint, target->bias);
    sprint->block = target->block;
    return true;
}

INLINE bool run_direct(FlowDecoder *decoder, Sprint *sprint, const Link *link)
{
    BlockId next = next_block(link, link->onwards);
    if (G_UNLIKELY(next == NO_BLOCK))
        return false;
    run_block(sprint, link);
    if (link->kind == LINK_CALL) {
        push_return(decoder, sprint);
        transfer(sprint, EVENT_CALL, next);
    } else if (link->kind == LINK_TAIL_JUMP) {
        transfer(sprint, EVENT_JUMP, next);
    }
    sprint->block = next;
    return true;
}

// With the bits used up, code may run on only if a target comes next: anything else could stop it midway.
INLINE bool may_run_on(const FlowDecoder *decoder, Sprint *sprint, uint64_t *time)
{
    if (G_LIKELY(sprint->bit != sprint->limit))
        return true;
    const Cue *cue = sprint->cue;
    if (cue->kind == CUE_TIME && cue->value < MIN(decoder->now.handover, decoder->now.layout_until)) {
        emit(sprint, EVENT_TIME)->value = *time = cue->value;
        sprint->limit = sprint->bits + (sprint->cue = ++cue)->bit;
    }
    return sprint->bit != sprint->limit || cue->kind == CUE_TARGET;
}

INLINE SprintEnd run(FlowDecoder *decoder, Sprint *sprint)
{
    for (unsigned straight = 0; G_LIKELY(may_run_on(decoder, sprint, &decoder->now.time));) {
        const Link *link = &sprint->links[sprint->block];
        if (link->kind == LINK_CONDITIONAL) {
            BlockId next = sprint->bit == sprint->limit ? NO_BLOCK : next_block(link, *sprint->bit);
            if (G_UNLIKELY(next == NO_BLOCK))
                return SPRINT_NEEDS_STEP;
            sprint->bit++;
            run_block(sprint, link);
            sprint->block = next;
            continue;
        }
        if (G_UNLIKELY(++straight == SPRINT_LENGTH))
            return SPRINT_TIRED;
        bool ran;
        if (link->kind <= LINK_CALL)
            ran = run_direct(decoder, sprint, link);
        else if (link->kind == LINK_RETURN && sprint->bit != sprint->limit)
            ran = run_compressed_return(decoder, sprint, link);
        else
            ran = link->kind != LINK_RARE && run_to_target(decoder, sprint, link);
        if (G_UNLIKELY(!ran))
            return SPRINT_NEEDS_STEP;
    }
    return SPRINT_AT_CUE;
}

SprintEnd flow_sprint(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    const Cues *cues = decoder->cues;
    size_t cues_left = cues->cue_count - (size_t)(now->cue - cues->cues);
    flow_reserve(decoder, cues->bit_count - now->bit + SPRINT_LENGTH, cues_left + 2 * (size_t)SPRINT_LENGTH);
    Sprint sprint = {
        .links = decoder->graph->links,
        .bits = cues->bits,
        .bit = cues->bits + now->bit,
        .limit = cues->bits + now->cue->bit,
        .cue = now->cue,
        .path = decoder->flow.path,
        .step = decoder->flow.path + now->length.steps,
        .event = decoder->flow.events + now->length.events,
        .instructions = now->length.instructions,
        .return_depth = now->return_depth,
        .block = now->block,
        .bias = now->bias,
    };
    SprintEnd end = run(decoder, &sprint);
    now->bit = (uint32_t)(sprint.bit - sprint.bits);
    now->cue = sprint.cue;
    now->length = (FlowMark){.steps = (uint32_t)(sprint.step - sprint.path),
                             .events = (uint32_t)(sprint.event - decoder->flow.events),
                             .instructions = sprint.instructions};
    now->return_depth = sprint.return_depth;
    now->block = sprint.block;
    now->bias = sprint.bias;
    return end;
}
