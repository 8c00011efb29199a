// All that the Flow view shows at one moment. A worker fills it in, so drawing it reads no file and decodes
// nothing.
#pragma once

#include "model/cursor/cursor.h"
#include "model/stacks/frames.h"
#include "model/stacks/source_text.h"
#include "ui/views/text/styled_text.h"

#define LANE_SLOTS 512

typedef struct {
    Phrase text;
    Phrase notes, figures;   // at the right end
    const char *time;        // after them on a wide pane, or NULL
    const char *source_text; // of the source line that begins here, or NULL
    uint32_t source_line;    // its number, or 0
    uint32_t depth;          // indents the line; 0 for none
    int row;                 // that it shows or comes before
    bool is_stop;            // the cursor can rest on it
    bool is_rule;            // it is drawn within a horizontal line
    bool is_selected;
    const char *bracket; // its part of the one beside a folded loop, or NULL
    char mark;           // or 0
} Line;

typedef struct {
    GStringChunk *strings;
    const char *reason, *advice; // why there is nothing to show, or NULL

    bool is_sample;
    Granularity grain;
    GArray *lines; // Line
    size_t cursor_line;
    unsigned numbering; // two scenes' rows have the same numbers if this is equal
    bool has_jumped;    // the cursor came from afar
    bool is_on_fold;
    bool has_open_range; // one end of a range has been chosen

    uint32_t thread;
    const char *status;     // where the cursor is, as in "execution 14 of 66 · CPU 2"
    float lane[LANE_SLOTS]; // how busy the thread is, from 0 to 1, over the whole trace
    double lane_place;      // the cursor's, from 0 to 1; negative if there is no lane

    GArray *stack; // Frame, outermost first
    bool is_partial;
    size_t chosen_frame; // counted from the innermost
    const SourceText *source;

    const char *message; // or NULL
    bool is_complaint;
    const char *context; // to toggle in the selection, or NULL
    bool selects_range;
    Position from, to;
} Scene;

Scene *scene_new(void);
void scene_free(Scene *scene);

// The text lives as long as the scene.
#define scene_format(scene, ...) phrase_format((scene)->strings, __VA_ARGS__)

void scene_say(Scene *scene, const char *message);
void scene_complain(Scene *scene, const char *message);

// The pointers hold until the next line is added.
Line *scene_add_line(Scene *scene, int row);
Line *scene_add_rule(Scene *scene, int row, Role role, const char *text);

// NULL if the stack has no such frame.
const Frame *scene_frame(const Scene *scene, size_t from_innermost);
