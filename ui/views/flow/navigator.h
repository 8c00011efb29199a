// Carries out the Flow view's requests, in order, and says what to show afterwards. It decodes and reads
// files, so it runs on a worker, one job at a time.
#pragma once

#include "ui/shell/view.h"
#include "ui/views/flow/snapshot.h"

typedef enum {
    REQUEST_SELECTION,    // the explorer's selection has changed to `selection`
    REQUEST_REFRESH,      // more threads have been indexed, or the screen has grown
    REQUEST_GO,           // to `destination`
    REQUEST_STEP,         // by `count` rows
    REQUEST_ROW,          // to the row with the number `count` in `numbering`
    REQUEST_ACTION,       // `action`
    REQUEST_SEARCH,       // for `text`, in `direction`
    REQUEST_TIME,         // to `destination.time` in the same thread
    REQUEST_SET_MARK,     // with the name `mark`
    REQUEST_GO_TO_MARK,   // with the name `mark`
    REQUEST_CHOOSE_FRAME, // the frame that is `count` further out in the stack
    REQUEST_GO_TO_FRAME,  // to the call that the chosen frame is waiting in
} FlowRequestKind;

typedef struct {
    FlowRequestKind kind;
    Action action;
    int count;
    Direction direction;
    int mark; // below MARK_NAMES
    unsigned numbering;
    Destination destination;
    char *text;
    Selection *selection;
} FlowRequest;

void flow_request_clear(void *data);

// Whether the request may leave a change of the selection in the snapshot, which has room for only one.
bool flow_request_selects(const FlowRequest *request);

typedef struct Navigator Navigator;

Navigator *navigator_new(Session *session);
void navigator_free(Navigator *navigator);

// The first request of all must be a selection. Once cancelled, it skips the remaining moves, but still
// returns a snapshot. The snapshot has up to `reach` rows on either side of the cursor.
FlowSnapshot *navigator_run(Navigator *navigator, const GArray *requests, int reach, Progress *progress);
