#include "model/pt/flow_log.h"

FlowLog *flow_log_new(void)
{
    FlowLog *flow_log = g_new(FlowLog, 1);
    flow_log->entries = g_array_new(false, false, sizeof(FlowLogEntry));
    flow_log->losses = g_array_new(false, false, sizeof(FlowLogLoss));
    return flow_log;
}

void flow_log_free(FlowLog *flow_log)
{
    if (!flow_log)
        return;
    g_array_unref(flow_log->entries);
    g_array_unref(flow_log->losses);
    g_free(flow_log);
}

void flow_count_add(FlowCount *sum, const FlowCount *part)
{
    sum->instructions += part->instructions;
    sum->gaps += part->gaps;
    sum->ptwrites += part->ptwrites;
    sum->has_flow |= part->has_flow;

    if (sum->first_time == NO_TIME || (part->first_time != NO_TIME && part->first_time < sum->first_time))
        sum->first_time = part->first_time;
    sum->last_time = MAX(sum->last_time, part->last_time);
}

void flow_log_add_entry(FlowLog *flow_log, const FlowLogEntry *entry)
{
    GArray *entries = flow_log->entries;
    FlowLogEntry *last = entries->len ? &g_array_index(entries, FlowLogEntry, entries->len - 1) : NULL;
    if (!last || last->execution != entry->execution) {
        g_array_append_val(entries, *entry);
        return;
    }

    flow_count_add(&last->count, &entry->count);
    last->in_doubt |= entry->in_doubt;
}

void flow_log_add_loss(FlowLog *flow_log, const FlowLogLoss *loss)
{
    for (guint i = flow_log->losses->len; i > 0; i--) {
        FlowLogLoss *known = &g_array_index(flow_log->losses, FlowLogLoss, i - 1);
        if (known->execution != loss->execution)
            break;
        if (known->binary == loss->binary && known->cause == loss->cause) {
            known->cost.gaps += loss->cost.gaps;
            known->cost.branches += loss->cost.branches;
            return;
        }
    }
    g_array_append_val(flow_log->losses, *loss);
}

void flow_log_add_span(FlowLog *flow_log, const Session *session, uint32_t stream, const Flow *flow,
                       uint32_t index)
{
    const FlowSpan *span = &g_array_index(flow->spans, FlowSpan, index);
    uint32_t owner = trace_span_execution(session, stream, span);
    const Execution *execution = schedule_execution(session->schedule, owner);
    FlowCount count = {
        .instructions = span->end_instruction - span->first_instruction,
        .gaps = span->gaps,
        .ptwrites = span->ptwrites,
        .first_time = trace_clamp_time(execution, span->start_time),
        .last_time = trace_clamp_time(execution, span->end_time),
        .has_flow = true,
    };
    flow_log_add_entry(flow_log,
                       &(FlowLogEntry){.execution = owner, .in_doubt = span->in_doubt, .count = count});

    for (uint32_t i = span->first_event; span->gaps > 0 && i < span->end_event; i++) {
        const FlowEvent *event = &flow->events[i];
        if (event->kind != FLOW_GAP || event->goes_on)
            continue;
        FlowLogLoss gap = {
            .execution = owner, .binary = place_binary(event->value), .cause = event->cause, .cost.gaps = 1};
        flow_log_add_loss(flow_log, &gap);
    }

    for (guint i = 0; i < flow->losses->len; i++) {
        const FlowLoss *loss = &g_array_index(flow->losses, FlowLoss, i);
        if (loss->span != index)
            continue;
        FlowLogLoss missed = {.execution = owner,
                              .binary = loss->binary,
                              .cause = GAP_MISSING_CODE,
                              .cost.branches = loss->branches};
        flow_log_add_loss(flow_log, &missed);
    }
}

void flow_log_append(FlowLog *flow_log, const FlowLog *later)
{
    for (guint i = 0; i < later->entries->len; i++)
        flow_log_add_entry(flow_log, &g_array_index(later->entries, FlowLogEntry, i));
    for (guint i = 0; i < later->losses->len; i++)
        flow_log_add_loss(flow_log, &g_array_index(later->losses, FlowLogLoss, i));
}
