// Tells what one line of `perf script` output is, whichever columns were asked for.
#pragma once

#include "decode/input/text.h"

typedef enum {
    LINE_BLANK,
    LINE_COMMENT,
    LINE_FOREIGN,  // not perf script's output
    LINE_REPEAT,   // a count for the next sample, in `number`
    LINE_FRAME,    // of a call chain: the address in `number`, and any symbol and file in `rest`
    LINE_HEADING,  // a sample's columns, and any branch entries in `rest`
    LINE_BRANCHES, // only branch entries, in `rest`
    LINE_RECORD,   // columns, and what follows "PERF_RECORD_" in `rest`
} LineKind;

// The columns of a line. Those that it lacks are empty, 0 or NO_ID.
typedef struct {
    Bytes comm, event;
    uint64_t time, period, ip;
    int32_t pid, tid, cpu;
    bool has_tid, has_time, has_ip;
    bool is_certain; // the line has pid/tid, a CPU or a time, so it cannot be prose
} Columns;

typedef struct {
    LineKind kind;
    uint64_t number;
    Columns columns; // for headings and records
    Bytes rest;
} ScriptLine;

// Reads and steps over one line. An indented address alone is a frame if samples have call chains, and
// otherwise a sample without branches.
void line_read(Bytes *text, bool has_callchains, ScriptLine *line);

Columns columns_none(void);
