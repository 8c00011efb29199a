// One function's counts as rows of text: its instructions, and the source lines that they come from. A worker
// makes an annotation, which then never changes.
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
    Place
        target_function; // the entry of the function that contains `target`; NO_PLACE if that is not counted
    bool is_target;      // the row is one of the targets of the indirect branch above it
    const char *inlined; // the inlined function that the instruction comes from, or NULL
    StyledText text, notes;
    const char *probes, *all_probes; // the first few, and all; NULL if there are none
    size_t source_row;               // or NO_ROW
} CodeRow;

// A heading, or a source line below a heading. Each inlined copy of a function has its own heading.
typedef struct {
    StyledText text;
    uint32_t line;   // 0 for a heading
    size_t code_row; // the instruction whose count is the line's, or NO_ROW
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
    int context_rank;    // of the context that is counted, or ALL_RANKS
    const char *callers; // of that context, or NULL
} Annotation;

// `context_rank` counts from 0 for the heaviest context. Past the last one it wraps round to ALL_RANKS.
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

// The code row of the instruction at `place`, or NO_ROW.
size_t annotation_find(const Annotation *annotation, Place place);
// The first of the code rows that ran most. If any rows come from the function `inlined`, only those compete.
size_t annotation_hottest(const Annotation *annotation, const char *inlined);

// A context's frames, innermost first, as in "step ← run:40 ← main:12". The caller frees the text.
char *annotation_describe_context(BinaryCounts *counts, ContextId context, Place place, bool with_addresses);
