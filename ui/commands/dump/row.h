// One row of `dump`. A source (PT flow, samples or packets) fills it in, and the chosen fields print it.
#pragma once

#include "decode/pt/packet_text.h"
#include "model/samples/sample_flow.h"

typedef enum {
    DUMP_INSTRUCTIONS,
    DUMP_BRANCHES,
    DUMP_CALLS,
    DUMP_SAMPLES,
    DUMP_PACKETS,
    DUMP_KIND_COUNT,
} DumpKind;

typedef struct {
    uint64_t address; // at run time; 0 when not known
    Place place;      // or NO_PLACE
} DumpLocation;

typedef struct {
    uint64_t time;
    int32_t cpu, pid, tid;
    const char *comm;
    const Position *position; // NULL for samples

    DumpLocation at; // the instruction, the branch's source, or the callee's first instruction
    uint8_t length;  // of that instruction; 0 when not known
    Revision revision;
    ExecutionMode mode;
    const ContextTree *tree;
    ContextId context;

    DumpLocation target;      // of a branch
    const char *kind;         // of a branch or call, or NULL
    const BranchEntry *entry; // the LBR entry of a branch, or NULL
    const SampleFlow *sample; // or NULL
    const PacketText *packet; // or NULL
    uint32_t stream;          // the trace buffer that contains the packet
} DumpRow;
