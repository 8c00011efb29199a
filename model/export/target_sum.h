// Counts the target of a compiler profile in each of an export's traces, and adds the counts up.
#pragma once

#include "model/export/export.h"
#include "model/profile/target_counts.h"

typedef enum {
    SUM_FLAT,
    SUM_WITH_STACKS, // where the traces have them
    SUM_EXACT,       // flat, and only from PT
} TargetSumKind;

// Fails if the sum is empty, if a trace was recorded with another build of the target, or if the traces'
// counts are of different kinds. The counts' target belongs to the job's own session.
TargetCounts *target_sum_collect(const ExportJob *job, TargetSumKind kind, GError **error);
