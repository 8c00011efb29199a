// A view is a table of functions, listed in ui/explorer/views.c. All are called on the UI thread, and must
// leave slow work to a job (job.h). The shell redraws after each call.
#pragma once

#include "model/calls/call.h"
#include "model/cursor/direction.h"
#include "model/session/session.h"
#include "ui/shell/action.h"
#include "ui/shell/canvas.h"

typedef struct Shell Shell;

typedef enum {
    MOUSE_CLICK,
    MOUSE_DOUBLE_CLICK, // follows a click. If the view takes it, the shell sends ACTION_OPEN.
    MOUSE_WHEEL_UP,
    MOUSE_WHEEL_DOWN,
} MouseKind;

typedef struct {
    MouseKind kind;
    int x, y; // on the screen, as in a Rect
} Mouse;

// What has changed. A hidden view gets its notices when it is next shown, so it starts no work meanwhile.
typedef enum {
    NOTICE_SELECTION = 1, // the selection changed. Also sent once after `create`, and after cancelled work.
    NOTICE_INDEXED = 2,   // more threads have their stack index, so their spans now have whole stacks
    NOTICE_RANGE = 4,     // the selected positions or times changed, and shell_selected_range() is up to date
    NOTICE_POINTED = 8,   // the user pointed at another thread or time in another view
} Notice;

// Each kind uses these fields of a Destination.
typedef enum {
    TO_THREAD,    // `thread`
    TO_TIME,      // `thread` at `time`
    TO_EXECUTION, // `execution`
    TO_POSITION,  // `position`
    TO_SAMPLE,    // `sample`, and within it the `occurrence`th time that `place` ran, unless that is 0
    TO_FUNCTION,  // `function`, `name` and `context`
    TO_CALL,      // `call`
    TO_INTERVAL,  // `thread` at `time`, with `from` to `to` in sight, and only `other_thread` beside it
} DestinationKind;

// Where one view sends the user in another.
typedef struct {
    DestinationKind kind;
    uint32_t thread, execution; // indexes into the schedule
    uint32_t other_thread;      // NO_INDEX for all
    uint64_t time, from, to;
    Call call;
    Position position;
    size_t sample; // index into the recording's samples
    Place place;
    uint32_t occurrence;
    Place function;      // its entry; for an inlined function, the entry of the function that contains it
    const char *name;    // as `folded` prints it
    const char *context; // a --context pattern that leads to the function, or NULL for all its contexts
} Destination;

typedef struct {
    void *(*create)(Shell *shell); // when the view is first shown
    void (*destroy)(void *view);
    void (*draw)(void *view, Rect area);    // onto a blank area of at least 30 by 5
    bool (*act)(void *view, Action action); // false if the action means nothing here

    // The rest may be NULL.
    void (*notice)(void *view, unsigned notices);  // NOTICE_* bits
    bool (*mouse)(void *view, const Mouse *mouse); // false if there is nothing at that spot
    // The button came up again elsewhere, after a click at `from`.
    void (*drag)(void *view, const Mouse *from, const Mouse *to);
    // Comes after any notices. The destination's strings last only for the call.
    void (*go)(void *view, const Destination *destination);
    // For / n N. If it returns false, the shell says that nothing matches. A view that searches in a job
    // returns true, and says so itself.
    bool (*search)(void *view, const char *text, Direction direction);
    // Whether the hint bar should offer one of the view's actions now. Without it, all are offered.
    bool (*offers)(void *view, Action action);
    // Whether the action needs the answer of a job that is running. The key is then held until it does not.
    bool (*must_wait)(void *view, Action action);
} ViewType;
