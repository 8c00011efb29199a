// Carries out the Flow view's requests, in order, and says what to show afterwards. It decodes and reads
// files, so it runs on a worker, one job at a time.
#pragma once

#include "ui/shell/view.h"
#include "ui/views/flow/snapshot.h"

typedef enum {
    REQUEST_SELECTION,    // `selection` is the shared one now
    REQUEST_REFRESH,      // the history or the screen has grown
    REQUEST_GO,           // to `destination`
    REQUEST_STEP,         // by `count` rows
    REQUEST_ROW,          // to the row with the number `count` in `numbering`
    REQUEST_ACTION,       // `action`
    REQUEST_SEARCH,       // for `text`, in the direction `count`
    REQUEST_TIME,         // to `destination.time` in the same thread
    REQUEST_SET_MARK,     // named `count`
    REQUEST_GO_TO_MARK,   // likewise
    REQUEST_CHOOSE_FRAME, // the one `count` further out in the stack
    REQUEST_GO_TO_FRAME,  // the chosen one
} FlowRequestKind;

typedef struct {
    FlowRequestKind kind;
    Action action;
    int count;
    unsigned numbering;
    Destination destination;
    char *text;
    Selection *selection;
} FlowRequest;

void request_clear(void *data);

// Whether the request may leave a change of the selection in the scene, which has room for one.
bool request_selects(const FlowRequest *request);

typedef struct Navigator Navigator;

Navigator *navigator_new(Session *session);
void navigator_free(Navigator *navigator);

// The first request of all must be a selection. Once cancelled it skips the remaining moves, but there is
// still a scene. That has up to `reach` rows on either side of the cursor.
FlowSnapshot *navigator_run(Navigator *navigator, const GArray *requests, int reach, Progress *progress);
