// A thread's flow in figures, by execution. For the model's own use.
#pragma once

#include "decode/pt/gap.h"
#include "model/pt/trace.h"

typedef struct {
    uint64_t instructions, gaps, ptwrites;
    uint64_t first_time, last_time; // of its flow; NO_TIME if untimed
    bool has_flow;                  // branches, a gap or PTWRITEs: also when none of the code was found
} FlowCount;

typedef struct {
    uint64_t gaps;     // those that began in the binary
    uint64_t branches; // recorded in it but not followed; for part of an execution, by whole PSB blocks
} BinaryCost;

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
