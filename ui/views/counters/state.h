// The Counters view: a binary's functions, one function's code with its counts, and one counter's contexts.
#pragma once

#include "ui/shell/list.h"
#include "ui/shell/shell.h"
#include "ui/views/counters/annotation.h"
#include "ui/views/counters/counts.h"

// The pane that receives the keys.
typedef enum {
    FOCUS_FUNCTIONS,
    FOCUS_CODE,
    FOCUS_SOURCE,
    FOCUS_CONTEXTS,
    FOCUS_COUNT,
} Focus;

typedef struct {
    Shell *shell;
    Job *counting;          // collects `counts`
    Job *job;               // makes anything that is derived from `counts`
    Counts *counts;         // NULL while they are collected, or after that was cancelled
    Annotation *annotation; // NULL until the open function's annotation is ready
    GArray *contexts;       // ContextRow, with FOCUS_CONTEXTS

    Focus focus;
    List lists[FOCUS_COUNT];
    bool came_from_other_view; // another view opened the function, so Esc returns to that view

    // What the user asked for.
    BinaryId binary; // UNMAPPED_BINARY for the default
    char *pattern;   // replaces the selection's context patterns; or NULL
    Place function;  // NO_PLACE with FOCUS_FUNCTIONS
    int context_rank;
    Place place;   // where the cursor goes; NO_PLACE for the hottest instruction
    char *inlined; // or NULL: the cursor goes to the hottest instruction of this inlined function
} CountersView;
