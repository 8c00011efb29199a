// One function's counts in words: its instructions, and the source lines that they come from. A worker makes
// a sheet, which then never changes.
#pragma once

#include "model/counters/binary_counts.h"
#include "model/stacks/source_text.h"
#include "ui/views/text/styled_text.h"

#define NO_ROW SIZE_MAX
#define ALL_RANKS (-1)

typedef struct {
    Place place;  // of the instruction
    Place target; // of its branch, or NO_PLACE
    uint64_t count;
    Place target_function; // the entry of the one that holds `target`; NO_PLACE if it is not counted
    bool is_target;        // the row is one of the targets of the indirect branch above it
    const char *inlined;   // the name of the inlined function that it comes from, or NULL
    StyledText text, notes;
    const char *probes, *all_probes; // the first few, and all; NULL if there are none
    size_t source_row;               // or NO_ROW
} CodeRow;

// A heading, or a line below one. Each inlined copy of a function has its own.
typedef struct {
    StyledText text;
    uint32_t line;   // 0 for a heading
    size_t code_row; // its instruction that ran most, whose count is the line's; or NO_ROW
} SourceRow;

typedef struct {
    GStringChunk *strings;
    Place function;
    const char *name;
    Coverage coverage;
    uint64_t highest;
    GArray *code;   // CodeRow
    GArray *source; // SourceRow; empty without debug info
    bool has_probes, lacks_source;

    GArray *contexts;    // ContextCount: all of the function's
    int context_rank;    // of the one that is counted, or ALL_RANKS
    const char *callers; // of that one, or NULL
} Annotation;

// `context_rank` counts from the heaviest, and wraps round to ALL_RANKS.
Annotation *annotation_new(BinaryCounts *counts, const Image *image, SourceTexts *sources, Place function,
                           int context_rank);
void annotation_free(Annotation *annotation);

static inline const CodeRow *annotation_code(const Annotation *annotation, size_t row)
{
    return &g_array_index(annotation->code, CodeRow, row);
}

static inline const SourceRow *annotation_source(const Annotation *annotation, size_t row)
{
    return &g_array_index(annotation->source, SourceRow, row);
}

// A stub's instructions are left out of the counts.
static inline bool function_is_counted(const Function *function)
{
    return function->role != FUNCTION_STUB && function->role != FUNCTION_LAZY_STUB;
}

// NO_ROW if no instruction starts there.
size_t annotation_find(const Annotation *annotation, Place place);
// The first of those that ran most. With a name, only of those that are inlined from it, if there are any.
size_t annotation_hottest(const Annotation *annotation, const char *inlined);

// A context's frames, innermost first, as in "step ← run:40 ← main:12". The caller frees the text.
char *annotation_describe_context(BinaryCounts *counts, ContextId context, Place place, bool with_addresses);
