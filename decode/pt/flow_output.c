// Appends to the decoder's path and events, and takes them back when they prove wrong.
#include "decode/pt/flow_state.h"

// A wrong address soon meets a packet that does not fit the code. An address that has outlasted this many
// packet events is taken as right.
enum {
    PROBATION_PACKETS = 8
};

void flow_reserve(FlowDecoder *decoder, size_t blocks, size_t events)
{
    const FlowMark *length = &decoder->now.length;
    if (length->blocks + blocks > decoder->path_capacity) {
        decoder->path_capacity = 2 * (length->blocks + blocks);
        decoder->flow.path = g_renew(BlockId, decoder->flow.path, decoder->path_capacity);
    }

    if (length->events + events > decoder->event_capacity) {
        decoder->event_capacity = 2 * (length->events + events);
        decoder->flow.events = g_renew(FlowEvent, decoder->flow.events, decoder->event_capacity);
    }
}

FlowEvent *flow_emit(FlowDecoder *decoder, FlowEventKind kind, uint64_t value)
{
    FlowMark *length = &decoder->now.length;
    flow_reserve(decoder, 0, 1);
    FlowEvent *event = &decoder->flow.events[length->events++];
    *event = (FlowEvent){
        .value = value, .instructions = length->instructions, .blocks = length->blocks, .kind = kind};
    return event;
}

void flow_emit_transfer(FlowDecoder *decoder, FlowEventKind kind, BlockId from, BlockId to)
{
    FlowEvent *event = flow_emit(decoder, kind, 0);
    event->from = from;
    event->to = to;
}

void flow_emit_gap(FlowDecoder *decoder, GapCause cause, Place place)
{
    flow_emit(decoder, FLOW_GAP, place)->cause = cause;
    flow_open_span(decoder)->gaps++;
}

void flow_emit_block(FlowDecoder *decoder, BlockId block)
{
    FlowMark *length = &decoder->now.length;
    flow_reserve(decoder, 1, 0);
    decoder->flow.path[length->blocks++] = block;
    length->instructions += decoder->graph->tables->instructions[block];
    // The fast path leaves every system call to the slow path, which emits its blocks here.
    decoder->flow.has_system_calls |= decoder->graph->blocks[block].exit == INSTRUCTION_FAR_CALL;
}

void flow_retract(FlowDecoder *decoder, FlowMark mark)
{
    FlowProgress *now = &decoder->now;
    uint32_t end = now->length.events;
    now->length = now->confirmed = mark;

    // These events come from packets or sideband, not from the dropped blocks, so they stay.
    for (uint32_t i = mark.events; i < end; i++) {
        FlowEvent event = decoder->flow.events[i];
        if (event.kind == FLOW_TIME || event.kind == FLOW_PTWRITE || event.kind == FLOW_REBASE ||
            event.kind == FLOW_PROGRAM)
            flow_emit(decoder, event.kind, event.value);
    }
}

void flow_pause(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    if (now->status != STATUS_ON)
        return;
    flow_emit(decoder, FLOW_LEAVE, decoder->graph->blocks[now->block].place);
    now->status = STATUS_OFF;
}

void flow_lose(FlowDecoder *decoder, GapCause cause, uint64_t address)
{
    FlowProgress *now = &decoder->now;
    bool in_gap = now->status == STATUS_LOST;
    bool was_hiding = in_gap && gap_hides_packets(now->cause);
    bool is_mismatch = cause == GAP_WRONG_CODE || cause == GAP_BAD_PACKET;
    // Trouble with packets opens a new gap even within a gap: what follows may be another task's flow, with
    // other callers.
    bool is_new_gap = !in_gap || gap_hides_packets(cause) != was_hiding ||
                      (cause == GAP_BAD_PACKET && now->cause == GAP_MISSING_CODE);

    if (now->on_probation && is_mismatch && !now->was_lost &&
        now->packet - now->probation_packet < PROBATION_PACKETS) {
        flow_retract(decoder, now->probation);
        cause = GAP_BAD_PACKET;
        is_new_gap = false;
    }

    if (is_new_gap)
        flow_pause(decoder);
    Place place = address ? memory_map_place(now->memory_map, address) : NO_PLACE;
    if (is_new_gap)
        flow_emit_gap(decoder, cause, place);

    now->status = STATUS_LOST;
    now->was_lost = true;
    now->on_probation = cause == GAP_BAD_PACKET;
    now->probation = now->confirmed = now->length;
    now->cause = cause;
    now->hidden_until = END_OF_TIME;
    now->lost_in = place_binary(place);

    // Calls and returns pair up within the kernel. Elsewhere a gap hides how many of each there were.
    if (cause != GAP_MISSING_CODE || !address_is_kernel(address)) {
        now->expected = now->interrupted = 0;
        stranded_calls_reset(decoder->stranded, cause != GAP_OVERFLOW); // which empties the CPU's stack
    }
}

void flow_count_loss(FlowDecoder *decoder, uint32_t branches)
{
    const FlowProgress *now = &decoder->now;
    GArray *losses = decoder->flow.losses;
    if (branches == 0 || now->status != STATUS_LOST || now->cause != GAP_MISSING_CODE)
        return;

    FlowLoss loss = {.span = decoder->flow.spans->len - 1, .branches = branches, .binary = now->lost_in};
    FlowLoss *last = losses->len ? &g_array_index(losses, FlowLoss, losses->len - 1) : NULL;
    if (last && last->span == loss.span && last->binary == loss.binary)
        last->branches += branches;
    else
        g_array_append_val(losses, loss);
}
