// How much flow a thread had and how much was lost, by execution. For the model's own use.
#pragma once

#include "decode/pt/gap.h"
#include "model/pt/trace.h"

typedef struct {
    uint64_t instructions, gaps, ptwrites;
    uint64_t first_time, last_time; // of its flow; NO_TIME if untimed
    bool has_flow;                  // there were branches, a gap or PTWRITEs, even if no code was found
} FlowCount;

// What a binary's missing or wrong code cost.
typedef struct {
    uint64_t gaps;     // those that began in the binary
    uint64_t branches; // recorded in it but not followed; for part of an execution, by whole PSB blocks
} BinaryCost;

// The counts of one span, or of consecutive spans of one execution.
typedef struct {
    uint32_t execution;
    bool in_doubt; // as in FlowSpan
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

// Each of these merges what it adds into the log's last entry or losses, if those are of the same execution.
void flow_log_add_span(FlowLog *flow_log, const Session *session, uint32_t stream, const Flow *flow,
                       uint32_t index);
void flow_log_add_entry(FlowLog *flow_log, const FlowLogEntry *entry);
void flow_log_add_loss(FlowLog *flow_log, const FlowLogLoss *loss);
void flow_log_append(FlowLog *flow_log, const FlowLog *later);

void flow_count_add(FlowCount *sum, const FlowCount *part);
