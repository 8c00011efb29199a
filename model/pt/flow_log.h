// A thread's flow in figures, by execution. For the model's own use.
#pragma once

#include "model/pt/flow_stats.h"
#include "model/pt/trace.h"

// What one span, or several of one execution, came to.
typedef struct {
    uint32_t execution;
    bool in_doubt;
    FlowCount count;
} FlowLogEntry;

typedef struct {
    uint32_t execution;
    BinaryId binary;
    uint8_t cause; // GapCause
    BinaryCost cost;
} FlowLogLoss;

struct FlowLog {
    GArray *entries; // FlowLogEntry, in the thread's order
    GArray *losses;  // FlowLogLoss, likewise
};

FlowLog *flow_log_new(void);
void flow_log_free(FlowLog *flow_log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowLog, flow_log_free)

void flow_log_add_span(FlowLog *flow_log, const Session *session, uint32_t stream, const Flow *flow,
                       uint32_t index);
void flow_log_add_entry(FlowLog *flow_log, const FlowLogEntry *entry);
void flow_log_add_loss(FlowLog *flow_log, const FlowLogLoss *loss);
void flow_log_append(FlowLog *flow_log, const FlowLog *later);

void flow_count_add(FlowCount *sum, const FlowCount *part);
