// Groups the lines of `perf script` into items: the lines of one sample, or one record.
#pragma once

#include "decode/input/script/line.h"

// Lines that were not understood.
typedef struct {
    uint64_t count;
    const uint8_t *first;
} SkippedLines;

void skipped_lines_add(SkippedLines *skipped, uint64_t count, const uint8_t *line);

typedef struct {
    bool is_sample, is_record;
    Columns columns;
    uint64_t repeat;
    size_t frame_count;
    Bytes branches;
    bool has_build_ids;      // in its ip or its frames
    bool has_arrow;          // as in ScriptLine
    bool has_named_branches; // likewise
    ScriptLine record;
    SkippedLines skipped_lines;
} ScriptItem;

// Reads and steps over the next item. `frames` visits each frame in turn, and may be NULL.
void item_read(Bytes *text, bool has_callchains, const AddressVisitor *frames, ScriptItem *item);
