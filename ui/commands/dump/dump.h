// What the files of `dump` share. A source makes rows, and the chosen fields print them.
#pragma once

#include "decode/pt/packet_text.h"
#include "model/samples/sample_flow.h"
#include "ui/cli/command.h"
#include "ui/cli/table.h"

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
    ExecutionMode mode;
    const ContextTree *tree;
    ContextId context;

    DumpLocation target;      // of a branch
    const char *kind;         // of a branch or call, or NULL
    const BranchEntry *entry; // an LBR branch's, or NULL
    const SampleFlow *sample; // or NULL
    const PacketText *packet; // or NULL
    uint32_t stream;          // the packet's
} DumpRow;

typedef struct Fields Fields;

typedef struct {
    const Request *request;
    DumpKind kind;
    Fields *fields;
    Table *table;
    uint64_t last; // --last, or 0

    // For --last a source first goes backwards, counting rows, and then forwards from where it had enough.
    bool is_counting;
    uint64_t counted, to_skip;
} Dump;

void dump_row(Dump *dump, const DumpRow *row);
// Whether the next row would be printed, and so a comment should be.
bool dump_is_printing(const Dump *dump);
// False once enough rows are counted, or the output has failed.
bool dump_wants_more(const Dump *dump);
// Ends the counting.
void dump_start_printing(Dump *dump);

// Dumps numbered items in order, or only the last ones for --last.
void dump_items(Dump *dump, size_t count, void (*dump_item)(void *data, size_t index), void *data);

// Appends what is known of who ran, as in ", shop, pid 4000, tid 4001, CPU 2".
void dump_describe_owner(GString *text, const DumpRow *row);
// NULL for an instruction that cannot branch.
const char *dump_branch_kind(InstructionClass class);

bool dump_flow(Dump *dump, GError **error);
// `event` is that of branches and instructions.
void dump_samples(Dump *dump, uint32_t event);
bool dump_packets(Dump *dump, GError **error);
