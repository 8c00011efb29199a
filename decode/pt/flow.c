// The decoder's main loop: it follows the branches up to each packet event, and then takes that event.
#include "decode/pt/flow.h"

#include "decode/pt/departure.h"
#include "decode/pt/flow_memo.h"
#include "decode/pt/flow_state.h"

FlowDecoder *flow_decoder_new(Graph *graph)
{
    FlowDecoder *decoder = g_aligned_alloc0(1, sizeof(FlowDecoder), _Alignof(FlowDecoder));
    decoder->graph = graph;
    decoder->packets = packet_scan_new();
    decoder->stranded = stranded_calls_new();
    decoder->flow.spans = g_array_new(false, false, sizeof(FlowSpan));
    decoder->flow.losses = g_array_new(false, false, sizeof(FlowLoss));
    flow_reserve(decoder, 1, 1);
    return decoder;
}

void flow_decoder_free(FlowDecoder *decoder)
{
    if (!decoder)
        return;
    flow_memo_free(decoder->memo);
    packet_scan_free(decoder->packets);
    stranded_calls_free(decoder->stranded);
    g_array_unref(decoder->flow.spans);
    g_array_unref(decoder->flow.losses);
    g_free(decoder->flow.path);
    g_free(decoder->flow.events);
    g_aligned_free(decoder);
}

void flow_decoder_use_memo(FlowDecoder *decoder)
{
    if (!decoder->memo)
        decoder->memo = flow_memo_new();
    flow_memo_make_room(decoder->memo);
}

// Claims the flow, and emits the time, since no times are emitted while tracing is off.
static void claim(FlowDecoder *decoder, uint64_t address)
{
    flow_claim(decoder, address);
    if (decoder->now.time != NO_TIME)
        flow_emit(decoder, FLOW_TIME, decoder->now.time);
}

// Flow continues at the packet's address after a gap or a pause.
static void resume(FlowDecoder *decoder, const PacketEvent *packet)
{
    FlowProgress *now = &decoder->now;
    // A gap of missing code keeps its owner, and keeps emitting times, until user code is entered.
    bool stays_lost = now->status == STATUS_LOST && now->cause == GAP_MISSING_CODE &&
                      (address_is_kernel(packet->value) || !now->source->timeline.traces_kernel);
    if (!stays_lost)
        claim(decoder, packet->value);
    flow_arrive(decoder, FLOW_ARRIVE, packet->value, packet->mode);
}

// The gap that was just emitted continues a gap of the previous PSB block, which has counted it.
static void mark_gap_as_old(FlowDecoder *decoder)
{
    decoder->flow.events[decoder->now.length.events - 1].goes_on = true;
    flow_open_span(decoder)->gaps--;
}

// Starts the PSB block's first flow.
static void resume_at_psb(FlowDecoder *decoder, const PacketEvent *packet)
{
    FlowProgress *now = &decoder->now;
    const PtStream *stream = now->source->stream;
    claim(decoder, packet->value);

    if (psb_follows_loss(stream, now->psb->offset)) {
        flow_lose(decoder, GAP_LOST_TRACE, 0);
        mark_gap_as_old(decoder);
        now->status = STATUS_OFF;
    }

    flow_arrive(decoder, FLOW_ARRIVE, packet->value, packet->mode);
    if (now->status == STATUS_LOST && packet->kind == PACKET_SYNC &&
        psb_find_before(stream, now->psb->offset) != NO_OFFSET)
        mark_gap_as_old(decoder);
}

// Brings flow to the packet's address, before the instruction there. False if the address has no code.
static bool come_to(FlowDecoder *decoder, const PacketEvent *packet)
{
    if (!flow_has_span(decoder))
        resume_at_psb(decoder, packet);
    else if (!flow_run_to(decoder, packet->value))
        resume(decoder, packet);
    return decoder->now.status == STATUS_ON;
}

// Erratum SKD022: a VM entry that turns tracing off is reported as if it had not run.
static bool is_completed_vm_entry(const FlowDecoder *decoder)
{
    static const uint8_t launch[] = {0x0f, 0x01, 0xc2}, resume[] = {0x0f, 0x01, 0xc3};
    Place place = decoder->graph->blocks[decoder->now.block].place;
    return decoder->now.errata.skd022 && decoder->now.packet->kind == PACKET_DISABLE &&
           (graph_has_bytes(decoder->graph, place, launch, sizeof launch) ||
            graph_has_bytes(decoder->graph, place, resume, sizeof resume));
}

// An interrupt or abort has stopped flow at `packet`. Its target comes next, if the target is traced.
static void divert(FlowDecoder *decoder, const PacketEvent *packet, FlowEventKind how)
{
    FlowProgress *now = &decoder->now;
    while (now->packet->kind == PACKET_TIME && now->packet->bit == packet->bit) {
        uint64_t time = now->packet->value;
        now->packet++;
        flow_take_time(decoder, time);
    }

    const PacketEvent *target = now->packet;
    if (now->status == STATUS_ON)
        now->expected = packet->value;
    flow_pause(decoder);
    now->interrupted = packet->value;

    if (target->kind == PACKET_TARGET && target->bit == packet->bit && now->status == STATUS_OFF) {
        now->packet++;
        flow_arrive(decoder, how, target->value, target->mode);
    }
}

static void take_interrupt(FlowDecoder *decoder, const PacketEvent *packet)
{
    bool has_code = come_to(decoder, packet);
    if (has_code && is_completed_vm_entry(decoder))
        return;

    // Only an interrupt can end such a loop, and its packet does not say after how many iterations.
    if (has_code && flow_is_in_silent_loop(decoder)) {
        flow_pause(decoder);
        flow_emit_gap(decoder, GAP_UNCOUNTED_LOOP, decoder->graph->blocks[decoder->now.block].place);
        flow_arrive(decoder, FLOW_ARRIVE, packet->value, packet->mode);
    }

    // Within a gap, only an interrupt of user code is worth showing: it may be the fault that ended the
    // thread. Where the kernel is not traced, its addresses are met only by a wild branch.
    if (has_code || !address_is_kernel(packet->value) || image_recording(decoder->graph->image)->software)
        flow_emit(decoder, FLOW_INTERRUPT, memory_map_place(decoder->now.memory_map, packet->value));
    divert(decoder, packet, FLOW_ENTER);
}

static void take_abort(FlowDecoder *decoder, const PacketEvent *packet)
{
    FlowProgress *now = &decoder->now;
    // Erratum BDM64: the branch just before an abort can have a wrong target, from which nothing ran.
    if (now->status != STATUS_ON || !now->errata.bdm64 || flow_can_reach(decoder, packet->value))
        come_to(decoder, packet);
    flow_emit(decoder, FLOW_TRANSACTION_ABORT, 0);
    divert(decoder, packet, FLOW_ARRIVE);
}

// Adds a gap if tracing comes back at a place to which the last flow of the span cannot have led.
static void check_for_pause(FlowDecoder *decoder, const PacketEvent *packet)
{
    const FlowEvent *events = decoder->flow.events;
    Departure departure =
        departure_find(events + flow_open_span(decoder)->first_event, events + decoder->now.length.events);
    BlockId to = flow_resolve(decoder, packet->value, packet->mode)->block;

    // The flow that nobody owns on a CPU is that of many tasks.
    bool is_one_task =
        flow_open_span(decoder)->timeslice != NO_TIMESLICE || decoder->now.source->stream->cpu == NO_ID;
    if (is_one_task && departure_skips_code(departure, decoder->now.source->config, decoder->graph, to))
        flow_emit_gap(decoder, GAP_PAUSED, NO_PLACE);
}

static void take_enable(FlowDecoder *decoder, const PacketEvent *packet)
{
    FlowProgress *now = &decoder->now;
    if (now->status == STATUS_ON) // the TIP.PGD is missing
        flow_lose(decoder, GAP_BAD_PACKET, 0);
    if (flow_has_span(decoder)) {
        claim(decoder, packet->value);
        check_for_pause(decoder, packet);
        flow_arrive(decoder, FLOW_ARRIVE, packet->value, packet->mode);
    } else {
        resume_at_psb(decoder, packet);
    }
}

// A position is reported whether or not branches are being traced, so it must not start any flow. It does
// end a gap in which tracing is known to be on.
static void take_position(FlowDecoder *decoder, const PacketEvent *packet)
{
    const FlowProgress *now = &decoder->now;
    if (now->status == STATUS_ON || (now->status == STATUS_LOST && !gap_hides_packets(now->cause)))
        come_to(decoder, packet);
}

static void take_ptwrite(FlowDecoder *decoder, const PacketEvent *packet)
{
    FlowProgress *now = &decoder->now;
    if (now->status == STATUS_OFF)
        claim(decoder, 0);

    // A FUP may follow, which gives the address of the PTWRITE instruction.
    bool is_located = now->packet->kind == PACKET_POSITION && now->packet->bit == packet->bit;
    if (is_located)
        take_position(decoder, now->packet++);

    if (now->status == STATUS_ON)
        flow_run_past_ptwrite(decoder);
    flow_emit(decoder, FLOW_PTWRITE, packet->value);
    flow_open_span(decoder)->ptwrites++;
}

static void take_gap(FlowDecoder *decoder, GapCause cause)
{
    if (decoder->now.status == STATUS_OFF)
        claim(decoder, 0);
    flow_lose(decoder, cause, 0);
}

// Instructions that need no packets still ran between the last packet and the next PSB's address. If that
// PSB+ contradicts the flow so far, one of the two is damaged, and the instructions are unknown.
static void take_end(FlowDecoder *decoder, const PacketEvent *packet)
{
    const FlowProgress *now = &decoder->now;
    if (now->status != STATUS_ON)
        return;

    bool changes_mode = packet->value != 0 && packet->mode != decoder->graph->blocks[now->block].mode;
    if (packet->ends_off || changes_mode)
        flow_lose(decoder, GAP_BAD_PACKET, 0);
    else if (packet->value != 0)
        flow_run_to(decoder, packet->value);
}

static void take_packet(FlowDecoder *decoder, const PacketEvent *packet)
{
    FlowProgress *now = &decoder->now;
    switch ((PacketKind)packet->kind) {
    case PACKET_TIME:
        flow_take_time(decoder, packet->value);
        return;
    case PACKET_TARGET:
        flow_count_loss(decoder, 1);
        come_to(decoder, packet);
        break;
    case PACKET_SYNC:
        come_to(decoder, packet);
        break;
    case PACKET_POSITION:
        take_position(decoder, packet);
        break;
    case PACKET_ENABLE:
        take_enable(decoder, packet);
        break;
    case PACKET_DISABLE:
        flow_spread_gap(decoder, now->time);
        if (now->status == STATUS_ON)
            flow_run_to_disable(decoder, packet->value);
        now->status = STATUS_OFF;
        break;
    case PACKET_INTERRUPT:
        take_interrupt(decoder, packet);
        break;
    case PACKET_TRANSACTION_BEGIN:
        come_to(decoder, packet);
        flow_emit(decoder, FLOW_TRANSACTION_BEGIN, 0);
        break;
    case PACKET_TRANSACTION_COMMIT:
        come_to(decoder, packet);
        flow_emit(decoder, FLOW_TRANSACTION_COMMIT, 0);
        break;
    case PACKET_TRANSACTION_ABORT:
        take_abort(decoder, packet);
        break;
    case PACKET_PTWRITE:
        take_ptwrite(decoder, packet);
        break;
    case PACKET_GAP:
        take_gap(decoder, (GapCause)packet->value);
        break;
    case PACKET_END:
        take_end(decoder, packet);
        break;
    }
    now->confirmed = now->length;
}

static bool has_branch_ahead(const FlowProgress *now)
{
    return now->bit < now->packet->bit || now->packet->kind == PACKET_TARGET;
}

// Runs code until the TNT bits and targets before the next other packet are used up.
static void follow_branches(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    uint32_t blocks_without_trace = 0;
    while (now->status == STATUS_ON && has_branch_ahead(now)) {
        const PacketEvent *packet = now->packet;
        uint32_t bit = now->bit, blocks = now->length.blocks;
        if (now->uses_memo) {
            now->uses_memo = flow_memo_run(decoder);
            if (!has_branch_ahead(now))
                return;
        }
        if (flow_fast_path(decoder))
            flow_run_block(decoder);

        if (now->packet == packet && now->bit == bit)
            blocks_without_trace += now->length.blocks - blocks;
        else
            blocks_without_trace = 0;
        if (now->status == STATUS_ON && blocks_without_trace >= FAST_PATH_LENGTH) {
            flow_check_for_loop(decoder);
            blocks_without_trace = 0;
        }

        if (now->length.blocks > MAX_PATH_BLOCKS)
            return;
    }
}

const Flow *flow_decode(FlowDecoder *decoder, const FlowSource *source, const PsbBlock *block)
{
    FlowProgress *now = &decoder->now;
    packet_scan_read(decoder->packets, source->config, source->stream, block);

    g_array_set_size(decoder->flow.spans, 0);
    g_array_set_size(decoder->flow.losses, 0);
    stranded_calls_reset(decoder->stranded, false);
    decoder->flow.has_system_calls = false;
    *now = (FlowProgress){.source = source, .psb = block, .errata = errata_of(source->config->cpu)};
    now->packet = now->next_time = decoder->packets->packets;
    now->uses_memo = decoder->memo && flow_memo_begin_block(decoder);

    for (const PacketEvent *end = now->packet + decoder->packets->packet_count; now->packet < end;) {
        follow_branches(decoder);
        if (now->length.blocks > MAX_PATH_BLOCKS) {
            take_gap(decoder, GAP_OVERSIZED);
            break;
        }

        // TNT bits while tracing is off mean damage, except for stray bytes at the very end of a buffer.
        bool is_buffer_end = now->packet->kind == PACKET_END && !block->continues;
        if (now->status == STATUS_OFF && now->bit < now->packet->bit && !is_buffer_end)
            take_gap(decoder, GAP_BAD_PACKET);

        flow_count_loss(decoder, now->packet->bit - now->bit);
        now->bit = now->packet->bit;
        take_packet(decoder, now->packet++);
    }

    flow_spread_gap(decoder, MIN(decoder->packets->end_time, now->hidden_until));
    flow_close_span(decoder);
    return &decoder->flow;
}

Place flow_place_after(const Flow *flow, const Block *blocks, const FlowSpan *span, const FlowEvent *event)
{
    uint32_t next = event->blocks;
    for (; event < flow->events + span->end_event; event++) {
        if (event->blocks > next)
            return blocks[flow->path[next]].place;

        switch (event->kind) {
        case FLOW_CALL:
        case FLOW_RETURN:
        case FLOW_JUMP:
        case FLOW_ENTER:
            return blocks[event->to].place;
        case FLOW_LEAVE:
            if (event->last_length == 0 && event->value != NO_PLACE)
                return event->value;
            break;
        case FLOW_ARRIVE:
            return NO_PLACE;
        case FLOW_GAP:
        case FLOW_INTERRUPT:
            return event->value;
        case FLOW_FRAGMENTS: {
            const Fragment *first = &flow->fragments->fragments[flow->fragment_ids[event->from]];
            return blocks[flow->fragments->path[first->first_block]].place;
        }
        default:
            break;
        }
    }
    return NO_PLACE;
}
