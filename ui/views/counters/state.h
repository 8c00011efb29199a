// The Counters view: a binary's functions, one function's code with its counts, and one counter's contexts.
#pragma once

#include "ui/shell/list.h"
#include "ui/shell/shell.h"
#include "ui/views/counters/annotation.h"
#include "ui/views/counters/counts.h"

// What has the keys.
typedef enum {
    FOCUS_FUNCTIONS,
    FOCUS_CODE,
    FOCUS_SOURCE,
    FOCUS_CONTEXTS,
    FOCUS_COUNT,
} Focus;

typedef struct {
    Shell *shell;
    Job *counting, *job;    // the second is for all that is made of the counts
    Counts *counts;         // NULL while they are collected, or after that was cancelled
    Annotation *annotation; // NULL until the function's is made
    GArray *contexts;       // ContextRow, with FOCUS_CONTEXTS

    Focus focus;
    List lists[FOCUS_COUNT];
    bool came_from_afar; // to the function, so Esc leads there

    // What is asked for.
    BinaryId binary; // UNMAPPED_BINARY for the default
    char *pattern;   // in place of the selection's contexts, or NULL
    Place function;  // NO_PLACE with FOCUS_FUNCTIONS
    int context_rank;
    Place place;   // for the cursor; NO_PLACE for the hottest
    char *inlined; // or NULL: the hottest in this inlined function
} CountersView;

void counters_draw(void *data, Rect area);
