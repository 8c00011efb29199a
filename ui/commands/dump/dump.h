// A dump in progress: the sources pass their rows here, and --last decides which are printed.
#pragma once

#include "ui/commands/dump/fields.h"

typedef struct {
    const Request *request;
    DumpKind kind;
    Fields *fields;
    Hiding *hiding; // or NULL
    Table *table;
    uint64_t last; // --last, or 0

    // With --last, a source first goes backwards and counts rows until it has enough. Then it goes forwards,
    // and the surplus rows are skipped.
    bool is_counting;
    uint64_t counted, to_skip;
} Dump;

// Counts, skips or prints the row.
void dump_row(Dump *dump, const DumpRow *row);
// Whether the next row would be printed. Sources print comments only then.
bool dump_is_printing(const Dump *dump);
// False once enough rows are counted, or the output has failed.
bool dump_wants_more(const Dump *dump);
// Ends the backward pass of --last.
void dump_start_printing(Dump *dump);

// Calls `dump_item` for the indices below `count` in order. With --last, only the last items are visited.
void dump_items(Dump *dump, size_t count, void (*dump_item)(void *data, size_t index), void *data);

// Appends what is known of who ran, as in ", shop, pid 4000, tid 4001, CPU 2".
void dump_describe_owner(GString *text, const DumpRow *row);
// NULL for an instruction that cannot branch.
const char *dump_branch_kind(InstructionClass class);
