// Puts rows of flow into words: instructions, source lines, calls and events, with headings between them.
#pragma once

#include "model/cursor/cursor_listing.h"
#include "ui/views/flow/stepper.h"
#include "ui/views/text/code_text.h"

typedef struct {
    FlowSnapshot *snapshot; // takes the lines; its granularity is that of the rows
    const Session *session;
    SourceTexts *sources;
    GHashTable *probes; // as in StepperContext
    CodeWriter code;
    InstructionReader *reader;
    Step before; // the last step that was shown
    bool has_before;
} LineWriter;

LineWriter line_writer_begin(const StepperContext *shared);
void line_writer_clear(LineWriter *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LineWriter, line_writer_clear)

// Adds any heading and then the row's own line, which it returns. `next` is where control went from the row,
// or NO_PLACE.
FlowLine *line_writer_add(LineWriter *writer, const Row *row, int number, Place next);

// The same for an interrupt, which it shows as the code that could not run.
FlowLine *line_writer_add_interrupted(LineWriter *writer, const Step *step, int number);
