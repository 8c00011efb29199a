#include "decode/pt/flow_state.h"

FlowDecoder *flow_decoder_new(Graph *graph)
{
    FlowDecoder *decoder = g_aligned_alloc0(1, sizeof(FlowDecoder), _Alignof(FlowDecoder));
    decoder->graph = graph;
    decoder->cues = cues_new();
    decoder->flow.spans = g_array_new(false, false, sizeof(FlowSpan));
    decoder->flow.losses = g_array_new(false, false, sizeof(FlowLoss));
    flow_reserve(decoder, 1, 1);
    return decoder;
}

void flow_decoder_free(FlowDecoder *decoder)
{
    if (!decoder)
        return;
    cues_free(decoder->cues);
    g_array_unref(decoder->flow.spans);
    g_array_unref(decoder->flow.losses);
    g_free(decoder->flow.path);
    g_free(decoder->flow.events);
    g_aligned_free(decoder);
}

// Time is not written while tracing is off.
static void claim(FlowDecoder *decoder, uint64_t address)
{
    flow_claim(decoder, address);
    if (decoder->now.time != NO_TIME)
        flow_emit(decoder, EVENT_TIME, decoder->now.time);
}

static void resume(FlowDecoder *decoder, const Cue *cue)
{
    FlowProgress *now = &decoder->now;
    // Within missing code the owner stays, and its time goes on being written, until user code is entered.
    bool stays_lost = now->status == FLOW_LOST && now->cause == GAP_MISSING_CODE &&
                      (address_is_kernel(cue->value) || !now->source->roster.traces_kernel);
    if (!stays_lost)
        claim(decoder, cue->value);
    flow_arrive(decoder, EVENT_ARRIVE, cue->value, cue->mode);
}

static void mark_gap_as_old(FlowDecoder *decoder)
{
    decoder->flow.events[decoder->now.length.events - 1].goes_on = true;
    flow_open_span(decoder)->gaps--;
}

// The block's first flow. What was lost before it has been counted by the block before.
static void resume_at_psb(FlowDecoder *decoder, const Cue *cue)
{
    FlowProgress *now = &decoder->now;
    const PtStream *stream = now->source->stream;
    claim(decoder, cue->value);
    if (psb_follows_loss(stream, now->psb->offset)) {
        flow_lose(decoder, GAP_LOST_TRACE, 0);
        mark_gap_as_old(decoder);
        now->status = FLOW_OFF;
    }
    flow_arrive(decoder, EVENT_ARRIVE, cue->value, cue->mode);
    if (now->status == FLOW_LOST && cue->kind == CUE_SYNC &&
        psb_find_before(stream, now->psb->offset) != NO_OFFSET)
        mark_gap_as_old(decoder);
}

// Flow stands at the cue's address, before its instruction. False if that has no code.
static bool come_to(FlowDecoder *decoder, const Cue *cue)
{
    if (!flow_has_span(decoder))
        resume_at_psb(decoder, cue);
    else if (!flow_run_to(decoder, cue->value))
        resume(decoder, cue);
    return decoder->now.status == FLOW_ON;
}

// Erratum SKD022: a VM entry that turns tracing off is reported as if it had not run.
static bool is_completed_vm_entry(const FlowDecoder *decoder)
{
    static const uint8_t launch[] = {0x0f, 0x01, 0xc2}, resume[] = {0x0f, 0x01, 0xc3};
    Place place = decoder->graph->blocks[decoder->now.block].place;
    return decoder->now.errata.skd022 && decoder->now.cue->kind == CUE_DISABLE &&
           (graph_has_bytes(decoder->graph, place, launch, sizeof launch) ||
            graph_has_bytes(decoder->graph, place, resume, sizeof resume));
}

// An interrupt or abort has stopped flow at the cue; the target, if it is traced, comes next.
static void divert(FlowDecoder *decoder, const Cue *cue, EventKind how)
{
    FlowProgress *now = &decoder->now;
    while (now->cue->kind == CUE_TIME && now->cue->bit == cue->bit)
        flow_take_time(decoder, now->cue++->value);
    const Cue *target = now->cue;
    if (now->status == FLOW_ON)
        now->expected = cue->value;
    flow_pause(decoder);
    now->interrupted = cue->value;
    if (target->kind == CUE_TARGET && target->bit == cue->bit && now->status == FLOW_OFF) {
        now->cue++;
        flow_arrive(decoder, how, target->value, target->mode);
    }
}

static void take_interrupt(FlowDecoder *decoder, const Cue *cue)
{
    bool has_code = come_to(decoder, cue);
    if (has_code && is_completed_vm_entry(decoder))
        return;
    // Within a gap, only one in user code is worth telling: it may be the fault that ended the thread.
    if (has_code || !address_is_kernel(cue->value))
        flow_emit(decoder, EVENT_INTERRUPT, layout_place(decoder->now.layout, cue->value));
    divert(decoder, cue, EVENT_ENTER);
}

static void take_abort(FlowDecoder *decoder, const Cue *cue)
{
    FlowProgress *now = &decoder->now;
    // Erratum BDM64: the branch just before an abort can have a wrong target, from which nothing ran.
    if (now->status != FLOW_ON || !now->errata.bdm64 || flow_can_reach(decoder, cue->value))
        come_to(decoder, cue);
    flow_emit(decoder, EVENT_TRANSACTION_ABORT, 0);
    divert(decoder, cue, EVENT_ARRIVE);
}

static void take_enable(FlowDecoder *decoder, const Cue *cue)
{
    FlowProgress *now = &decoder->now;
    if (now->status == FLOW_ON) // the TIP.PGD is missing
        flow_lose(decoder, GAP_BAD_PACKET, 0);
    if (flow_has_span(decoder)) {
        claim(decoder, cue->value);
        flow_arrive(decoder, EVENT_ARRIVE, cue->value, cue->mode);
    } else {
        resume_at_psb(decoder, cue);
    }
}

static void take_ptwrite(FlowDecoder *decoder, const Cue *cue)
{
    FlowProgress *now = &decoder->now;
    if (now->status == FLOW_OFF)
        claim(decoder, 0);
    // The FUP that may follow names the instruction, which is passed here.
    bool is_located = now->cue->kind == CUE_SYNC && now->cue->bit == cue->bit;
    if (is_located)
        come_to(decoder, now->cue++);
    if (now->status == FLOW_ON)
        flow_run_past_ptwrite(decoder);
    flow_emit(decoder, EVENT_PTWRITE, cue->value);
    flow_open_span(decoder)->ptwrites++;
}

static void take_gap(FlowDecoder *decoder, GapCause cause)
{
    if (decoder->now.status == FLOW_OFF)
        claim(decoder, 0);
    flow_lose(decoder, cause, 0);
}

static void take_cue(FlowDecoder *decoder, const Cue *cue)
{
    FlowProgress *now = &decoder->now;
    switch ((CueKind)cue->kind) {
    case CUE_TIME:
        flow_take_time(decoder, cue->value);
        return;
    case CUE_TARGET:
        flow_count_loss(decoder, 1);
        come_to(decoder, cue);
        break;
    case CUE_SYNC:
        come_to(decoder, cue);
        break;
    case CUE_ENABLE:
        take_enable(decoder, cue);
        break;
    case CUE_DISABLE:
        flow_spread_gap(decoder, now->time);
        if (now->status == FLOW_ON)
            flow_run_to_disable(decoder, cue->value);
        now->status = FLOW_OFF;
        break;
    case CUE_INTERRUPT:
        take_interrupt(decoder, cue);
        break;
    case CUE_TRANSACTION_BEGIN:
    case CUE_TRANSACTION_COMMIT:
        come_to(decoder, cue);
        flow_emit(decoder,
                  cue->kind == CUE_TRANSACTION_BEGIN ? EVENT_TRANSACTION_BEGIN : EVENT_TRANSACTION_COMMIT, 0);
        break;
    case CUE_TRANSACTION_ABORT:
        take_abort(decoder, cue);
        break;
    case CUE_PTWRITE:
        take_ptwrite(decoder, cue);
        break;
    case CUE_GAP:
        take_gap(decoder, (GapCause)cue->value);
        break;
    case CUE_END:
        // The packets end before the instructions do: the rest of them lie before the next PSB's address.
        if (cue->value != 0)
            flow_run_to(decoder, cue->value);
        break;
    }
    now->settled = now->length;
}

static bool has_branch_ahead(const FlowProgress *now)
{
    return now->bit < now->cue->bit || now->cue->kind == CUE_TARGET;
}

static void follow_branches(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    for (uint32_t idle_steps = 0; now->status == FLOW_ON && has_branch_ahead(now);) {
        const Cue *cue = now->cue;
        uint32_t bit = now->bit, steps = now->length.steps;
        if (flow_sprint(decoder))
            flow_step(decoder);
        idle_steps = now->cue == cue && now->bit == bit ? idle_steps + (now->length.steps - steps) : 0;
        if (now->status == FLOW_ON && idle_steps >= SPRINT_LENGTH) {
            flow_check_for_loop(decoder);
            idle_steps = 0;
        }
        if (now->length.steps > MAX_PATH_STEPS)
            return;
    }
}

const Flow *flow_decode(FlowDecoder *decoder, const FlowSource *source, const PsbBlock *block)
{
    FlowProgress *now = &decoder->now;
    cues_read(decoder->cues, source->config, source->stream, block);
    g_array_set_size(decoder->flow.spans, 0);
    g_array_set_size(decoder->flow.losses, 0);
    *now = (FlowProgress){.source = source, .psb = block, .errata = errata_of(source->config->cpu)};
    now->cue = now->next_time = decoder->cues->cues;

    for (const Cue *end = now->cue + decoder->cues->cue_count; now->cue < end;) {
        follow_branches(decoder);
        if (now->length.steps > MAX_PATH_STEPS) {
            take_gap(decoder, GAP_OVERSIZED);
            break;
        }
        // Branches without a start. Stray bytes at the very end of a buffer hide nothing.
        bool is_buffer_end = now->cue->kind == CUE_END && !block->continues;
        if (now->status == FLOW_OFF && now->bit < now->cue->bit && !is_buffer_end)
            take_gap(decoder, GAP_BAD_PACKET);
        flow_count_loss(decoder, now->cue->bit - now->bit);
        now->bit = now->cue->bit;
        take_cue(decoder, now->cue++);
    }
    flow_spread_gap(decoder, MIN(decoder->cues->end_time, now->hidden_until));
    flow_close_span(decoder);
    return &decoder->flow;
}
