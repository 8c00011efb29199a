// All that the Flow view shows at one moment. A worker fills it in, so drawing it reads no file and decodes
// nothing.
#pragma once

#include "model/cursor/cursor.h"
#include "model/stacks/frames.h"
#include "model/stacks/source_text.h"
#include "ui/views/text/styled_text.h"

// The thread's lane is measured in this many parts, whatever the width of the screen.
#define LANE_SLOTS 512

// One line of the flow pane: a row of the listing, or a heading or rule between rows.
typedef struct {
    StyledText text;
    StyledText notes, figures; // at the right end
    const char *time;          // after the figures on a wide pane, or NULL
    const char *source_text;   // of the source line that begins here, or NULL
    uint32_t source_line;      // that line's number, or 0
    uint32_t depth;            // indents the line; 0 for none
    int row;                   // the row that the line shows or comes before
    bool is_stop;              // the cursor can rest on the line
    bool is_rule;              // the text is drawn within a horizontal line
    bool is_selected;
    bool is_fault;       // the thread ended on this instruction
    const char *bracket; // the line's part of the bracket beside a folded loop, or NULL
    char mark;           // the name of a bookmark here, or 0
} FlowLine;

typedef struct {
    GStringChunk *strings;
    const char *reason, *advice; // why there is nothing to show, or NULL

    bool is_sample;
    Granularity granularity;
    GArray *lines; // FlowLine
    size_t cursor_line;
    unsigned numbering; // two snapshots' rows have the same numbers if this is equal
    bool has_jumped;    // the cursor came from afar
    bool is_on_fold;
    bool has_open_range; // one end of a range has been chosen

    uint32_t thread;
    uint64_t time;          // at the cursor, or NO_TIME
    const char *status;     // where the cursor is, as in "execution 14 of 66 · CPU 2"
    float lane[LANE_SLOTS]; // how busy the thread is, from 0 to 1, over the whole trace
    double lane_place;      // the cursor's, from 0 to 1; negative if there is no lane

    GArray *stack; // Frame, outermost first
    bool is_partial;
    size_t chosen_frame; // counted from the innermost
    const SourceText *source;

    const char *message; // or NULL
    bool is_complaint;

    // A change of the selection, for the UI thread to make.
    const char *context; // a pattern to toggle, or NULL
    bool selects_range;
    Position from, to;
} FlowSnapshot;

FlowSnapshot *snapshot_new(void);
void snapshot_free(FlowSnapshot *snapshot);

// The text lives as long as the snapshot.
#define snapshot_format(snapshot, ...) styled_text_format((snapshot)->strings, __VA_ARGS__)

void snapshot_say(FlowSnapshot *snapshot, const char *message);
void snapshot_complain(FlowSnapshot *snapshot, const char *message);

// The pointers are valid until the next line is added.
FlowLine *snapshot_add_line(FlowSnapshot *snapshot, int row);
FlowLine *snapshot_add_rule(FlowSnapshot *snapshot, int row, Role role, const char *text);

// NULL if the stack has no such frame.
const Frame *snapshot_frame(const FlowSnapshot *snapshot, size_t from_innermost);
