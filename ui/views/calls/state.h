// The state of the Calls view, for the view's own files.
#pragma once

#include "model/calls/comparison.h"
#include "model/calls/latency.h"
#include "ui/shell/list.h"
#include "ui/shell/shell.h"

#define FIGURE_WIDTH 9

typedef enum {
    PANE_FUNCTIONS,
    PANE_SLOWEST,
    PANE_CALLEES, // this pane and the next show the comparison
    PANE_BLOCKS,
    PANE_COUNT,
} CallsPane;

typedef struct {
    Shell *shell;
    Measure measure;
    LatencyOrder order;
    CallsPane pane; // the one that has the keys
    List lists[PANE_COUNT];

    Selection *asked;    // the selection that the table is of, or will be; NULL after a failure
    Job *job;            // builds the table
    LatencyTable *table; // or NULL
    char *failure;       // why there is no table, or NULL

    // The function to go to once there is a table. The name is NULL if there is none.
    char *wanted;
    Place wanted_function;
    bool compares_wanted; // `wanted_call` is then compared with a typical one
    Call wanted_call;

    Job *comparing, *searching;
    Comparison *comparison; // not NULL while its panes are shown
} Calls;

// The function under the cursor, or NULL.
const Latency *calls_function(const Calls *view);
// The call under the cursor, or in the list of functions the function's slowest. NULL if there is none.
const Call *calls_call(const Calls *view);
// What the current function's calls are compared with: the user's baseline, or else a typical call.
const Call *calls_baseline(const Calls *view);
// Whether the call is the current function's typical one.
bool calls_is_typical(const Calls *view, const Call *call);
bool calls_is_selected(const Calls *view, const Call *call);
