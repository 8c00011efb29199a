// A position in one thread's PT flow that moves both ways, across spans and executions. It rests on a step:
// an instruction, or an event such as a gap. Moving decodes, so do it on a worker.
#pragma once

#include "decode/binary/debug_info.h"
#include "model/cursor/direction.h"
#include "model/pt/span.h"
#include "model/stacks/hiding.h"

// Names a step without keeping its span alive.
typedef struct {
    Position position; // for an event, that of the instruction after it, which may be the span's end
    uint32_t execution;
    uint32_t lead; // steps from here to `position`: 0 for an instruction
} FlowPoint;

// Orders two points of one thread, as strcmp does.
int flow_point_compare(FlowPoint a, FlowPoint b);

// What the cursor rests on.
typedef struct {
    FlowPoint point;
    union {
        uint64_t address; // at run time
        uint64_t value;   // RUN_PTWRITE
    };
    Place place;
    Place function; // the frame's callee. Here and in `depth`, a stub is a part of its caller.
    uint64_t time;
    uint32_t depth;
    Revision revision;
    uint8_t kind;       // RunKind
    uint8_t cause;      // GapCause
    uint8_t mode;       // ExecutionMode
    uint8_t length;     // 0 for an event
    uint8_t class;      // InstructionClass
    uint8_t frame_kind; // FrameKind
    bool taken;         // the instruction branched
    bool entered;       // the instruction is the first of its frame
    bool is_hidden;     // the instruction lies in a function that --hide leaves out
} Step;

// How many steps make one row of a listing. At every granularity an event is a row by itself, except that
// consecutive interrupts, as in missing code, share a row. So do consecutive hidden instructions.
typedef enum {
    GRANULARITY_INSTRUCTION,
    GRANULARITY_LINE, // until the source line changes, or a loop starts its next iteration
    GRANULARITY_CALL, // until the frame changes
    GRANULARITY_COUNT,
} Granularity;

// What a move may spend: it ends after this many steps, or when `progress` is cancelled.
typedef struct {
    uint64_t steps;
    Progress *progress;
} Effort;

#define UNLIMITED_STEPS UINT64_MAX

bool effort_is_spent(const Effort *effort);

// Start with all zeros but the session.
typedef struct {
    Session *session;
    Hiding *hiding;   // not owned; may be NULL
    const Span *span; // NULL until the cursor is put somewhere
    size_t run;
    uint32_t index, offset; // instructions and bytes before the cursor in its run
    bool is_fenced;         // the cursor may not leave its span
    bool touched_fence;     // a move failed for that reason
} Cursor;

void cursor_clear(Cursor *cursor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cursor, cursor_clear)
void cursor_assign(Cursor *cursor, const Cursor *other);

// Each function that moves the cursor and returns false has left it where it was.

// Takes over the span, which may be NULL, and goes to its first step in this direction.
bool cursor_enter(Cursor *cursor, const Span *span, Direction direction);
bool cursor_go_to_point(Cursor *cursor, FlowPoint point);
bool cursor_go_to_position(Cursor *cursor, Position position);
// The thread's first step at or after `time`, or else its last.
bool cursor_go_to_time(Cursor *cursor, uint32_t thread, uint64_t time, const Progress *progress);

// Trades a partial span for one with whole stacks if the thread has been indexed by now. True if it did.
bool cursor_complete(Cursor *cursor);

// Starts `progress` on a stage whose size is the rest of the thread in this direction.
void cursor_begin_progress(const Cursor *cursor, Direction direction, const char *stage, Progress *progress);

// Both are false at the thread's end, and once cancelled.
bool cursor_advance(Cursor *cursor, Direction direction, Progress *progress);
// To the nearest step of another run.
bool cursor_leave_run(Cursor *cursor, Direction direction, Progress *progress);

// Goes to the last step of the cursor's row in this direction, and adds the steps that it took to `*steps`,
// which may be NULL. Unlike the other moves, it stays where it got to when the effort is spent, and returns
// false then.
bool cursor_to_edge(Cursor *cursor, Granularity granularity, Direction direction, Effort *effort,
                    uint64_t *steps);

// If the flow from `iteration_start` to the cursor goes on repeating exactly, skips whole iterations of it,
// as far as the span reaches. Returns how many.
uint64_t cursor_skip_iterations(Cursor *cursor, const Cursor *iteration_start, Effort *effort);

Step cursor_read(const Cursor *cursor);

// The frames (Frame) at the cursor, outermost first. Those last seen before a gap have MARK_UNCERTAIN. Hidden
// ones are left out.
GArray *cursor_stack(const Cursor *cursor);

static inline const Run *cursor_run(const Cursor *cursor)
{
    return &cursor->span->runs[cursor->run];
}

// Sets the step's function, depth and kind of frame.
void step_set_frame(Step *step, const ContextTree *tree, ContextId context);

// In both, `after` follows `before` at once.
bool step_changes_frame(const Step *before, const Step *after);
bool step_begins_row(const Image *image, const Step *before, const Step *after, Granularity granularity);

// The source frames of a place, outermost first.
SourceStack place_source(const Image *image, Place place);

// Whether the two places belong to one source line of one function, inlined or not.
bool places_share_line(const Image *image, Place a, Place b);
