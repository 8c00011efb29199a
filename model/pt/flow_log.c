#include "model/pt/flow_log.h"

Ledger *ledger_new(void)
{
    Ledger *ledger = g_new(Ledger, 1);
    ledger->entries = g_array_new(false, false, sizeof(LedgerEntry));
    ledger->losses = g_array_new(false, false, sizeof(LedgerLoss));
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    if (!ledger)
        return;
    g_array_unref(ledger->entries);
    g_array_unref(ledger->losses);
    g_free(ledger);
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

void ledger_add_entry(Ledger *ledger, const LedgerEntry *entry)
{
    GArray *entries = ledger->entries;
    LedgerEntry *last = entries->len ? &g_array_index(entries, LedgerEntry, entries->len - 1) : NULL;
    if (!last || last->execution != entry->execution) {
        g_array_append_val(entries, *entry);
        return;
    }
    flow_count_add(&last->count, &entry->count);
    last->in_doubt |= entry->in_doubt;
}

void ledger_add_loss(Ledger *ledger, const LedgerLoss *loss)
{
    for (guint i = ledger->losses->len; i > 0; i--) {
        LedgerLoss *known = &g_array_index(ledger->losses, LedgerLoss, i - 1);
        if (known->execution != loss->execution)
            break;
        if (known->binary == loss->binary && known->cause == loss->cause) {
            known->cost.gaps += loss->cost.gaps;
            known->cost.branches += loss->cost.branches;
            return;
        }
    }
    g_array_append_val(ledger->losses, *loss);
}

void ledger_add_span(Ledger *ledger, const Session *session, uint32_t stream, const Flow *flow,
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
    ledger_add_entry(ledger, &(LedgerEntry){owner, span->in_doubt, count});
    for (uint32_t i = span->first_event; span->gaps > 0 && i < span->end_event; i++) {
        const FlowEvent *event = &flow->events[i];
        if (event->kind == EVENT_GAP && !event->goes_on)
            ledger_add_loss(ledger,
                            &(LedgerLoss){owner, place_binary(event->value), event->cause, {.gaps = 1}});
    }
    for (guint i = 0; i < flow->losses->len; i++) {
        const FlowLoss *loss = &g_array_index(flow->losses, FlowLoss, i);
        if (loss->span == index)
            ledger_add_loss(
                ledger, &(LedgerLoss){owner, loss->binary, GAP_MISSING_CODE, {.branches = loss->branches}});
    }
}

void ledger_append(Ledger *ledger, const Ledger *later)
{
    for (guint i = 0; i < later->entries->len; i++)
        ledger_add_entry(ledger, &g_array_index(later->entries, LedgerEntry, i));
    for (guint i = 0; i < later->losses->len; i++)
        ledger_add_loss(ledger, &g_array_index(later->losses, LedgerLoss, i));
}
