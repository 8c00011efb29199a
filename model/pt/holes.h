// Holes: gaps that no packet tells of, and that show only between two spans of a thread. Either the thread
// ran on a CPU whose trace does not cover that time, as in a snapshot, or tracing was paused. Whoever passes
// over a thread's spans in order looks for holes here, and spans that are built afterwards begin with the
// gap. Any thread may call these functions.
#pragma once

#include "decode/pt/departure.h"
#include "model/pt/trace.h"
#include "model/session/position.h"

// The time that a stream's packets cover.
typedef struct {
    uint64_t from, to;   // NO_TIME if the stream is untimed
    bool starts_running; // its first PSB came in the middle of traced flow
} StreamCoverage;

// What a span says about its neighbours.
typedef struct {
    Position position;
    uint32_t execution;
    uint32_t program; // as in FLOW_PROGRAM
    BlockId arrival;  // the first block; NO_BLOCK if the span begins in a gap
    Departure departure;
    bool has_flow;               // otherwise it has only times or PTWRITEs, and says nothing
    bool begins_lost, ends_lost; // in a gap that would cover a hole too
} SpanEnds;

SpanEnds span_ends_of(const Flow *flow, Position position, uint32_t execution);

// Takes over `coverage`, which has an entry for each stream.
Holes *holes_new(StreamCoverage *coverage);
void holes_free(Holes *holes);

// Whether the trace lacks the execution's start, or all of the execution.
bool holes_miss_execution(const Session *session, uint32_t execution);

// Whether the trace does not cover the execution at `time`, or at its start if that is later.
bool holes_miss_time(const Session *session, uint32_t execution, uint64_t time);

// Whether there is a hole between two consecutive spans of a thread. If so, it is remembered.
bool holes_find(Session *session, const SpanEnds *before, const SpanEnds *after);

// Whether a hole has been found before the span at this position.
bool holes_precede(const Session *session, Position position, GapCause *cause);
