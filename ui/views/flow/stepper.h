// A stepper moves through one kind of recording for the navigator: PT flow, or samples. All of it runs on a
// worker.
#pragma once

#include "model/cursor/cursor_search.h"
#include "ui/shell/view.h"
#include "ui/views/flow/snapshot.h"

#define MARK_NAMES 128 // marks are named by ASCII characters
#define TIME_RESOLUTION_NS 100

// A remembered position of either stepper.
typedef struct {
    bool is_set, is_sample;
    uint32_t thread;
    uint64_t time;
    FlowPoint point;     // in PT flow
    size_t sample, step; // in samples
} Bookmark;

// What the navigator shares with its steppers.
typedef struct {
    Session *session;
    SourceTexts *sources;
    GHashTable *probes; // Binary * -> ProbeTable * or NULL, for those that have been shown
    Selection *selection;
    Hiding *hiding;          // of the selection, or NULL
    unsigned hiding_version; // rises whenever other frames are hidden
    Source source;
    Granularity granularity;
    bool folds_loops;
    Bookmark marks[MARK_NAMES];
    unsigned numbering; // a stepper raises it whenever its rows get other numbers

    // These belong to the job that is running.
    FlowSnapshot *snapshot;
    Progress *progress;
} StepperContext;

// Only `create`, `destroy`, `go`, `restore` and `refresh` are called before the stepper is somewhere.
typedef struct {
    void *(*create)(StepperContext *shared);
    void (*destroy)(void *stepper);

    // False, without moving, if there is nothing at the destination.
    bool (*go)(void *stepper, const Destination *destination);
    Bookmark (*locate)(void *stepper);
    void (*restore)(void *stepper, const Bookmark *bookmark);
    // After the granularity, the folding or the selection has changed, or a thread has been indexed.
    void (*refresh)(void *stepper);

    int (*row)(void *stepper); // the number of the cursor's row
    void (*step)(void *stepper, int rows);
    // False if the stepper has not moved; the snapshot's message says why.
    bool (*act)(void *stepper, Action action);
    bool (*search)(void *stepper, Query *query, Direction direction);
    // Goes to the call that this frame of the stack is waiting in.
    bool (*go_to_frame)(void *stepper, const Frame *frame);

    // The frames (Frame) at the cursor, outermost first.
    GArray *(*read_stack)(void *stepper, bool *is_partial);
    // Fills in the snapshot, with up to `reach` rows on either side of the cursor.
    void (*describe)(void *stepper, int reach);
} StepperType;

extern const StepperType trace_stepper, sample_stepper;

// Shows why a move was not made. Returns false, for the caller to return.
bool stepper_refuse(const StepperContext *shared, const char *why);

// The name of the key for one of Flow's actions, for use within one expression.
#define FLOW_KEY(action) action_key(VIEW_FLOW, action).text

// The direction in which an action moves.
Direction action_direction(Action action);

// Where a time lies in the lane, from 0 to 1.
double lane_fraction(const Session *session, uint64_t time);
