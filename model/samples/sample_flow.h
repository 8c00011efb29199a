// One sample at a time, unwound over the whole process: its stack, and the ranges that its branch stack
// spans. The ranges of one sample are continuous, but nothing is known of what ran between two samples.
#pragma once

#include "decode/x86/instruction.h"
#include "model/session/session.h"
#include "unwind/context_tree.h"
#include "unwind/range_fault.h"

// An entry of the branch stack, with the straight-line code that ran since the entry before.
typedef struct {
    uint64_t address; // of the first instruction, at run time; 0 with RANGE_NO_START and RANGE_FILTERED
    Place place;      // the same, or NO_PLACE
    RangeFault fault;
    uint32_t instruction_count;      // 0 unless the range is sound
    const Instruction *instructions; // from `place` on. The last is the branch, unless `is_interrupt`.
    ExecutionMode mode;

    ContextId context;  // of the branch's source, and so of the range. Its own frame is the last.
    bool is_partial;    // the context lacks callers
    BranchEntry branch; // which ends the range: run-time addresses, misprediction and cycles
    Place source, target;
    bool is_interrupt; // the instruction at `source` did not branch: it had to wait for a handler
} SampleRange;

typedef struct {
    const SampleRef *ref;
    uint32_t thread;
    uint64_t repeat, period;
    uint64_t ip;       // at run time; 0 when not recorded
    Place place;       // the same, or NO_PLACE
    ContextId context; // the stack at `ip`, its own frame included; ROOT_CONTEXT without an ip

    // Oldest first. There are none for plain call chains, nor for call-stack LBR, whose entries make
    // `context`.
    SampleRange *ranges;
    size_t range_count;

    ContextTree *tree;         // sealed, and this sample's own
    Instruction *instructions; // of all ranges
} SampleFlow;

// Remembers the code that it has decoded, so keep one for many samples. One thread at a time may use it.
typedef struct SampleReader SampleReader;

SampleReader *sample_reader_new(Session *session);
void sample_reader_free(SampleReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleReader, sample_reader_free)

// `ref` is one of the recording's samples. Never NULL. The flow may outlive the reader, and any thread may
// read it. The first call may have to find binaries and read their symbols, so call it on a worker.
SampleFlow *sample_flow_read(SampleReader *reader, const SampleRef *ref);
void sample_flow_free(SampleFlow *flow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleFlow, sample_flow_free)
