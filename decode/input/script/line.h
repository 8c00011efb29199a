// Tells what one line of `perf script` output is, whichever columns were asked for.
#pragma once

#include "decode/input/script/address.h"

typedef enum {
    LINE_BLANK,
    LINE_COMMENT,
    LINE_FOREIGN,  // not perf script's output
    LINE_REPEAT,   // a count for the next sample, in `repeat`
    LINE_FRAME,    // of a call chain, in `frame`
    LINE_HEADING,  // a sample's columns, and any branch entries in `rest`
    LINE_BRANCHES, // the line after a call chain, with any branch entries in `rest`
    LINE_DETAIL,   // more about the sample above, such as a source line, and any branch entries in `rest`
    LINE_RECORD,   // columns, and what follows "PERF_RECORD_" in `rest`
} LineKind;

// The columns of a line. Those that it lacks are empty, 0 or NO_ID.
typedef struct {
    Bytes comm, event;
    PrintedAddress ip;
    uint64_t time, period;
    int32_t pid, tid, cpu;
    bool has_tid, has_time, has_ip;
    bool is_certain; // the line has pid/tid, a CPU or a time, so it cannot be prose
} Columns;

typedef struct {
    LineKind kind;
    uint64_t repeat;
    PrintedAddress frame;
    Columns columns; // for headings and records
    Bytes rest;

    bool is_tabbed, is_spaced; // it begins with a tab, as perf's frames do; or with a space
    bool has_arrow;            // "FROM => TO", as perf prints a branch of PT
    bool has_named_branches;   // from `brstacksym`, whose entries have no addresses
} ScriptLine;

// Reads and steps over one line. An indented address alone is a frame if samples have call chains, and
// otherwise a sample without branches.
void line_read(Bytes *text, bool has_callchains, ScriptLine *line);

Columns columns_none(void);
