// A thread's flow in figures, by execution. For the model's own use.
#pragma once

#include "model/pt/flow_stats.h"
#include "model/pt/trace.h"

// What one span, or several of one execution, came to.
typedef struct {
    uint32_t execution;
    bool in_doubt;
    FlowCount count;
} LedgerEntry;

typedef struct {
    uint32_t execution;
    BinaryId binary;
    uint8_t cause; // GapCause
    BinaryCost cost;
} LedgerLoss;

struct Ledger {
    GArray *entries; // LedgerEntry, in the thread's order
    GArray *losses;  // LedgerLoss, likewise
};

Ledger *ledger_new(void);
void ledger_free(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

void ledger_add_span(Ledger *ledger, const Session *session, uint32_t stream, const Flow *flow,
                     uint32_t index);
void ledger_add_entry(Ledger *ledger, const LedgerEntry *entry);
void ledger_add_loss(Ledger *ledger, const LedgerLoss *loss);
void ledger_append(Ledger *ledger, const Ledger *later);

void flow_count_add(FlowCount *sum, const FlowCount *part);
