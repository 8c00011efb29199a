// How much flow each execution has, and what was lost.
#pragma once

#include "decode/pt/gap.h"
#include "model/session/session.h"
#include "model/work/progress.h"

typedef struct {
    uint64_t instructions, gaps, ptwrites;
    uint64_t first_time, last_time; // of its flow; NO_TIME if untimed
    bool has_flow;                  // branches, a gap or PTWRITEs: also when none of the code was found
} FlowCount;

typedef struct {
    uint64_t gaps;     // those that began in the binary
    uint64_t branches; // recorded in it but not followed; for part of an execution, by whole PSB blocks
} BinaryCost;

typedef struct {
    FlowCount *executions; // as in the schedule
    FlowCount *threads;    // likewise: the sums
    BinaryCost *binaries;  // by BinaryId
    uint64_t gaps[GAP_CAUSE_COUNT];
    Notes *notes; // the gaps by cause, and flow that nobody owns or whose owner is in doubt
} Census;

// Counts the selected PT flow; all is zero without PT. It decodes nothing if the threads have their history
// and the selection takes executions whole.
Census *census_take(Session *session, const Selection *selection, Progress *progress, GError **error);
void census_free(Census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)

struct Extent;

// The notes for surveyed executions, each taken whole, which needs no decoding.
void census_add_notes(const struct Extent *extent, Notes *notes);
