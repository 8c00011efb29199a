#include "decode/pt/flow_state.h"

void flow_close_span(FlowDecoder *decoder)
{
    const FlowProgress *now = &decoder->now;
    if (!flow_has_span(decoder))
        return;
    if (now->status == FLOW_ON)
        flow_emit(decoder, EVENT_LEAVE, decoder->graph->blocks[now->block].place);
    FlowSpan *span = flow_open_span(decoder);
    span->end_step = now->length.steps;
    span->end_event = now->length.events;
    span->end_instruction = now->length.instructions;
    const FlowEvent *first = &decoder->flow.events[span->first_event],
                    *last = &decoder->flow.events[span->end_event - 1];
    while (now->time != span->start_time && last > first && last->kind != EVENT_TIME)
        last--;
    if (last->kind == EVENT_TIME)
        span->end_time = last->value;
}

static void use_layout(FlowDecoder *decoder, uint64_t time)
{
    FlowProgress *now = &decoder->now;
    const Roster *roster = &now->source->roster;
    uint32_t stay = flow_open_span(decoder)->stay;
    const Layout *layout =
        image_layout(roster->image, stay == NO_STAY ? NO_ID : roster->stays[stay].pid, time);
    if (!now->layout || layout_generation(layout) != layout_generation(now->layout))
        flow_emit(decoder, EVENT_PROGRAM, layout_generation(layout));
    now->layout = layout;
    now->layout_until = layout_until(layout);
}

// Traced kernel flow goes on through a switch. Where __switch_to is not seen, the next switch-in record ends
// it.
static uint64_t handover_time(const FlowProgress *now, uint32_t stay)
{
    const Roster *roster = &now->source->roster;
    if (!roster->traces_kernel || roster->is_per_thread || now->time == NO_TIME)
        return END_OF_TIME;
    uint32_t next = stay == NO_STAY ? roster_first_ending_after(roster, now->time) : stay + 1;
    return next < roster->count ? MAX(roster->stays[next].start, now->time + 1) : END_OF_TIME;
}

static void open_span(FlowDecoder *decoder, Owner owner)
{
    FlowProgress *now = &decoder->now;
    flow_close_span(decoder);
    FlowSpan span = {
        .stay = owner.stay,
        .first_step = now->length.steps,
        .first_event = now->length.events,
        .first_instruction = now->length.instructions,
        .start_time = now->time,
        .end_time = now->time,
        .bias = now->bias,
    };
    g_array_append_val(decoder->flow.spans, span);
    now->on_probation = false;
    now->expected = now->interrupted = 0;
    now->handover = handover_time(now, owner.stay);
    now->layout = NULL;
    use_layout(decoder, owner.time);
    if (now->status == FLOW_ON)
        flow_emit_transfer(decoder, EVENT_ARRIVE, NO_BLOCK, now->block);
    now->settled = now->length;
}

static Arrival describe_arrival(FlowDecoder *decoder, uint64_t address)
{
    FlowProgress *now = &decoder->now;
    if (now->next_time < now->cue)
        now->next_time = now->cue;
    while (now->next_time->kind != CUE_TIME && now->next_time->kind != CUE_END)
        now->next_time++;
    const Cue *tick = now->next_time, *stop = now->cue;
    while (stop < tick && stop->kind != CUE_DISABLE && stop->kind != CUE_GAP && stop->kind != CUE_PTWRITE)
        stop++;
    return (Arrival){
        .address = address,
        .earliest = now->time,
        .latest = tick->kind == CUE_TIME ? tick->value : decoder->cues->end_time,
        .was_running = now->cue == decoder->cues->cues || now->cue[-1].kind != CUE_ENABLE,
        .runs_until_latest = address != 0 && stop == tick && tick->value != 0 && !tick->restarts,
        .stops_at_switches = tick->restarts,
        .previous = flow_has_span(decoder) ? flow_open_span(decoder)->stay : NO_STAY,
        .interrupted = now->interrupted,
    };
}

// A block that begins between the two records of a switch is at first the outgoing task's. If its code is
// followed to the second record, or to user mode, without meeting __switch_to, that lay in the block before.
static bool correct_first_owner(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    const Roster *roster = &now->source->roster;
    FlowSpan *span = decoder->flow.spans->len == 1 ? flow_open_span(decoder) : NULL;
    if (!span || !roster->traces_kernel || now->was_lost || now->length.steps == 0 || span->stay == NO_STAY ||
        span->stay + 1 == roster->count || span->start_time < roster->stays[span->stay].end ||
        roster->stays[span->stay + 1].is_untraced)
        return false;
    const Stay *stay = &roster->stays[++span->stay];
    now->handover = handover_time(now, span->stay);
    now->layout = image_layout(roster->image, stay->pid, MAX(now->time, stay->start));
    now->layout_until = layout_until(now->layout);
    decoder->flow.events[span->first_event].value = layout_generation(now->layout); // its EVENT_PROGRAM
    return true;
}

void flow_return_to_user(FlowDecoder *decoder, uint64_t address)
{
    correct_first_owner(decoder);
    flow_claim(decoder, address);
}

void flow_spread_gap(FlowDecoder *decoder, uint64_t time)
{
    FlowProgress *now = &decoder->now;
    const Roster *roster = &now->source->roster;
    if (now->status != FLOW_LOST || !gap_hides_packets(now->cause) || roster->is_per_thread ||
        now->time == NO_TIME)
        return;
    uint32_t stay = flow_open_span(decoder)->stay;
    uint32_t next =
        stay == NO_STAY ? roster_first_ending_after(roster, flow_open_span(decoder)->start_time) : stay + 1;
    for (; next < roster->count && roster->stays[next].start < time; next++) {
        if (!stay_may_own(&roster->stays[next], !roster->traces_kernel))
            continue;
        open_span(decoder, (Owner){.stay = next, .time = roster->stays[next].start});
        flow_emit_gap(decoder, now->cause, NO_PLACE);
    }
}

void flow_claim(FlowDecoder *decoder, uint64_t address)
{
    FlowProgress *now = &decoder->now;
    const Roster *roster = &now->source->roster;
    Arrival arrival = describe_arrival(decoder, address);
    Owner owner = roster_owner(roster, &arrival);
    uint64_t reach = owner.stay == NO_STAY ? now->time : roster->stays[owner.stay].start + 1;
    flow_spread_gap(decoder, arrival.was_running && address != 0 ? reach : MIN(reach, now->hidden_until));
    if (!flow_has_span(decoder) || owner.stay != flow_open_span(decoder)->stay) {
        open_span(decoder, owner);
        if (now->status == FLOW_LOST)
            now->status = FLOW_OFF; // the gap was the other task's
    }
    flow_open_span(decoder)->in_doubt |= owner.in_doubt;
    if (owner.time >= now->layout_until)
        use_layout(decoder, owner.time);
    // The clock may not have ticked since an exec or mmap that the address plainly follows.
    while (address != 0 && now->layout_until <= arrival.latest && now->layout_until != END_OF_TIME &&
           layout_region(now->layout, address).binary == UNMAPPED_BINARY)
        use_layout(decoder, now->layout_until);
}

static void hand_over(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    if (correct_first_owner(decoder))
        return;
    bool was_lost = now->status == FLOW_LOST;
    flow_claim(decoder, 0);
    if (was_lost && now->status == FLOW_OFF) {
        flow_emit_gap(decoder, now->cause, NO_PLACE);
        now->status = FLOW_LOST;
    }
}

void flow_take_time(FlowDecoder *decoder, uint64_t time)
{
    FlowProgress *now = &decoder->now;
    now->time = time;
    now->hidden_until = MIN(now->hidden_until, time);
    if (now->status == FLOW_OFF)
        return;
    if (time >= now->handover)
        hand_over(decoder);
    if (time >= now->layout_until)
        use_layout(decoder, time);
    flow_emit(decoder, EVENT_TIME, time);
}

void flow_switch_task(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    const Roster *roster = &now->source->roster;
    const FlowSpan *span = flow_open_span(decoder);
    if (span->stay == NO_STAY || roster->is_per_thread)
        return;
    uint32_t next = span->stay + 1;

    if (next < roster->count)
        open_span(decoder, (Owner){.stay = next, .time = MAX(now->time, roster->stays[next].start)});
    else
        open_span(decoder, (Owner){.stay = NO_STAY, .time = now->time});
}
