// Cuts a PSB block's flow into spans, one per owner, and keeps the memory map of the current owner.
#include "decode/pt/flow_state.h"

void flow_close_span(FlowDecoder *decoder)
{
    const FlowProgress *now = &decoder->now;
    if (!flow_has_span(decoder))
        return;

    if (now->status == STATUS_ON)
        flow_emit(decoder, FLOW_LEAVE, decoder->graph->blocks[now->block].place);

    FlowSpan *span = flow_open_span(decoder);
    span->end_block = now->length.blocks;
    span->end_event = now->length.events;
    span->end_instruction = now->length.instructions;

    // The span ends at its last FLOW_TIME. If the clock has not moved, there is no need to search.
    const FlowEvent *first = &decoder->flow.events[span->first_event];
    const FlowEvent *last = &decoder->flow.events[span->end_event - 1];
    while (now->time != span->start_time && last > first && last->kind != FLOW_TIME)
        last--;
    if (last->kind == FLOW_TIME)
        span->end_time = last->value;
}

const MemoryMap *flow_memory_map_at(FlowDecoder *decoder, uint64_t time)
{
    const CpuTimeline *timeline = &decoder->now.source->timeline;
    uint32_t timeslice = flow_open_span(decoder)->timeslice;
    return image_memory_map(timeline->image,
                            timeslice == NO_TIMESLICE ? NO_ID : timeline->timeslices[timeslice].pid, time);
}

static void use_memory_map(FlowDecoder *decoder, uint64_t time)
{
    FlowProgress *now = &decoder->now;
    const MemoryMap *memory_map = flow_memory_map_at(decoder, time);
    if (!now->memory_map || memory_map_generation(memory_map) != memory_map_generation(now->memory_map))
        flow_emit(decoder, FLOW_PROGRAM, memory_map_generation(memory_map));
    now->memory_map = memory_map;
    now->memory_map_until = memory_map_until(memory_map);
}

// When traced kernel flow passes to the next task, should __switch_to not be seen: at the next switch-in
// record.
static uint64_t handover_time(const FlowProgress *now, uint32_t timeslice)
{
    const CpuTimeline *timeline = &now->source->timeline;
    if (!timeline->traces_kernel || timeline->is_per_thread || now->time == NO_TIME)
        return END_OF_TIME;
    uint32_t next =
        timeslice == NO_TIMESLICE ? cpu_timeline_first_ending_after(timeline, now->time) : timeslice + 1;
    return next < timeline->count ? MAX(timeline->timeslices[next].start, now->time + 1) : END_OF_TIME;
}

static void open_span(FlowDecoder *decoder, Owner owner)
{
    FlowProgress *now = &decoder->now;
    flow_strand_calls(decoder);
    flow_close_span(decoder);

    FlowSpan span = {
        .timeslice = owner.timeslice,
        .first_block = now->length.blocks,
        .first_event = now->length.events,
        .first_instruction = now->length.instructions,
        .start_time = now->time,
        .end_time = now->time,
        .bias = now->bias,
    };
    g_array_append_val(decoder->flow.spans, span);

    now->on_probation = false;
    now->expected = now->interrupted = 0;
    now->handover = handover_time(now, owner.timeslice);
    now->memory_map = NULL;
    use_memory_map(decoder, owner.time);

    if (now->status == STATUS_ON)
        flow_emit_transfer(decoder, FLOW_ARRIVE, NO_BLOCK, now->block);
    now->confirmed = now->length;
}

static Arrival describe_arrival(FlowDecoder *decoder, uint64_t address)
{
    FlowProgress *now = &decoder->now;
    if (now->next_time < now->packet)
        now->next_time = now->packet;
    while (now->next_time->kind != PACKET_TIME && now->next_time->kind != PACKET_END)
        now->next_time++;

    const PacketEvent *tick = now->next_time, *stop = now->packet;
    while (stop < tick && stop->kind != PACKET_DISABLE && stop->kind != PACKET_GAP &&
           stop->kind != PACKET_PTWRITE)
        stop++;

    return (Arrival){
        .address = address,
        .earliest = now->time,
        .latest = tick->kind == PACKET_TIME ? tick->value : decoder->packets->end_time,
        .was_running = now->packet == decoder->packets->packets || now->packet[-1].kind != PACKET_ENABLE,
        .runs_until_latest = address != 0 && stop == tick && tick->value != 0 && !tick->restarts,
        .stops_at_switches = tick->restarts,
        .previous = flow_has_span(decoder) ? flow_open_span(decoder)->timeslice : NO_TIMESLICE,
        .interrupted = now->interrupted,
    };
}

// A PSB block that begins between the two records of a switch is at first given to the outgoing task. If flow
// then reaches the second record, or user mode, without meeting __switch_to, the switch lay in the previous
// block, and the span belongs to the incoming task. Returns whether the owner was changed.
static bool correct_first_owner(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    const CpuTimeline *timeline = &now->source->timeline;
    FlowSpan *span = decoder->flow.spans->len == 1 ? flow_open_span(decoder) : NULL;
    if (!span || !timeline->traces_kernel || now->was_lost || now->length.instructions == 0 ||
        span->timeslice == NO_TIMESLICE || span->timeslice + 1 == timeline->count ||
        span->start_time < timeline->timeslices[span->timeslice].end ||
        timeline->timeslices[span->timeslice + 1].is_untraced)
        return false;

    const Timeslice *timeslice = &timeline->timeslices[++span->timeslice];
    now->handover = handover_time(now, span->timeslice);
    now->memory_map = image_memory_map(timeline->image, timeslice->pid, MAX(now->time, timeslice->start));
    now->memory_map_until = memory_map_until(now->memory_map);
    FlowEvent *program = &decoder->flow.events[span->first_event]; // a span begins with FLOW_PROGRAM
    program->value = memory_map_generation(now->memory_map);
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
    const CpuTimeline *timeline = &now->source->timeline;
    if (now->status != STATUS_LOST || !gap_hides_packets(now->cause) || timeline->is_per_thread ||
        now->time == NO_TIME)
        return;

    uint32_t timeslice = flow_open_span(decoder)->timeslice;
    uint32_t next = timeslice == NO_TIMESLICE
                        ? cpu_timeline_first_ending_after(timeline, flow_open_span(decoder)->start_time)
                        : timeslice + 1;
    for (; next < timeline->count && timeline->timeslices[next].start < time; next++) {
        if (!timeslice_may_own(&timeline->timeslices[next], !timeline->traces_kernel))
            continue;
        open_span(decoder, (Owner){.timeslice = next, .time = timeline->timeslices[next].start});
        flow_emit_gap(decoder, now->cause, NO_PLACE);
    }
}

void flow_claim(FlowDecoder *decoder, uint64_t address)
{
    FlowProgress *now = &decoder->now;
    const CpuTimeline *timeline = &now->source->timeline;
    Arrival arrival = describe_arrival(decoder, address);
    Owner owner = cpu_timeline_owner(timeline, &arrival);

    uint64_t reach =
        owner.timeslice == NO_TIMESLICE ? now->time : timeline->timeslices[owner.timeslice].start + 1;
    flow_spread_gap(decoder, arrival.was_running && address != 0 ? reach : MIN(reach, now->hidden_until));

    if (!flow_has_span(decoder) || owner.timeslice != flow_open_span(decoder)->timeslice) {
        open_span(decoder, owner);
        if (now->status == STATUS_LOST)
            now->status = STATUS_OFF; // the gap was the other task's
    }
    flow_open_span(decoder)->in_doubt |= owner.in_doubt;

    if (owner.time >= now->memory_map_until)
        use_memory_map(decoder, owner.time);
    // The clock may not have ticked since an exec or mmap that the address plainly follows.
    while (address != 0 && now->memory_map_until <= arrival.latest && now->memory_map_until != END_OF_TIME &&
           memory_map_region(now->memory_map, address).binary == UNMAPPED_BINARY)
        use_memory_map(decoder, now->memory_map_until);
}

// The next task's switch-in time has come while kernel flow is traced.
static void hand_over(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    if (correct_first_owner(decoder))
        return;

    bool was_lost = now->status == STATUS_LOST;
    flow_claim(decoder, 0);
    if (was_lost && now->status == STATUS_OFF) {
        flow_emit_gap(decoder, now->cause, NO_PLACE);
        now->status = STATUS_LOST;
    }
}

void flow_take_time(FlowDecoder *decoder, uint64_t time)
{
    FlowProgress *now = &decoder->now;
    now->time = time;
    now->hidden_until = MIN(now->hidden_until, time);
    if (now->status == STATUS_OFF)
        return;

    if (time >= now->handover)
        hand_over(decoder);
    if (time >= now->memory_map_until)
        use_memory_map(decoder, time);
    flow_emit(decoder, FLOW_TIME, time);
}

void flow_switch_task(FlowDecoder *decoder)
{
    FlowProgress *now = &decoder->now;
    const CpuTimeline *timeline = &now->source->timeline;
    const FlowSpan *span = flow_open_span(decoder);

    if (span->timeslice == NO_TIMESLICE || timeline->is_per_thread)
        return;

    uint32_t next = span->timeslice + 1;
    if (next < timeline->count)
        open_span(decoder,
                  (Owner){.timeslice = next, .time = MAX(now->time, timeline->timeslices[next].start)});
    else
        open_span(decoder, (Owner){.timeslice = NO_TIMESLICE, .time = now->time});
}
