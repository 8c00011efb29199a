// The stepper for PT: it turns Flow's requests into moves of a Cursor, and keeps the listing around it.
#include "model/cursor/cursor_moves.h"
#include "model/pt/span_find.h"
#include "model/stacks/overloads.h"
#include "ui/views/flow/trace_rows.h"

#include <string.h>

// A listing keeps all rows that were passed, so after this many it starts afresh.
#define MAX_ROWS 20000

typedef struct {
    StepperContext *shared;
    Cursor cursor;
    Listing *listing;        // NULL until it is needed
    Granularity granularity; // with which the listing was made
    bool folds_loops;        // with which the listing was made
    unsigned hiding_version; // of the cursor's Hiding
    bool has_partial_rows;   // the listing was made before the thread was indexed
    int row;                 // the cursor's, in the listing
    Bookmark range_start;    // of the range that the user is choosing
    uint32_t lane_thread;    // the thread that `lane` shows
    float lane[LANE_SLOTS];
} TraceStepper;

static void *create(StepperContext *shared)
{
    TraceStepper *stepper = g_new(TraceStepper, 1);
    *stepper = (TraceStepper){.shared = shared,
                              .cursor = {.session = shared->session, .hiding = shared->hiding},
                              .hiding_version = shared->hiding_version,
                              .lane_thread = NO_INDEX};
    return stepper;
}

static void drop_listing(TraceStepper *stepper)
{
    g_clear_pointer(&stepper->listing, listing_free);
}

static void destroy(void *data)
{
    TraceStepper *stepper = data;
    drop_listing(stepper);
    cursor_clear(&stepper->cursor);
    g_free(stepper);
}

// Makes the listing if there is none.
static const Row *current_row(TraceStepper *stepper)
{
    if (!stepper->listing || ABS(stepper->row) > MAX_ROWS) {
        drop_listing(stepper);
        cursor_complete(&stepper->cursor);
        stepper->granularity = stepper->shared->granularity;
        stepper->folds_loops = stepper->shared->folds_loops;
        stepper->has_partial_rows = stepper->cursor.span->is_partial;
        stepper->listing = listing_new(&stepper->cursor, stepper->granularity, stepper->folds_loops);
        stepper->row = 0;
        stepper->shared->numbering++;
    }
    return listing_row(stepper->listing, stepper->row);
}

// After the cursor has moved by itself. The listing stays if one of its rows shows the cursor.
static void follow_cursor(TraceStepper *stepper)
{
    if (stepper->listing &&
        !listing_find(stepper->listing, cursor_read(&stepper->cursor).point, &stepper->row))
        drop_listing(stepper);
}

static void refresh(void *data)
{
    TraceStepper *stepper = data;
    if (stepper->hiding_version != stepper->shared->hiding_version) {
        stepper->hiding_version = stepper->shared->hiding_version;
        stepper->cursor.hiding = stepper->shared->hiding;
        drop_listing(stepper);
    }
    if (!stepper->listing)
        return;
    cursor_complete(&stepper->cursor);

    // Only the indentation of calls depends on whether the thread has been indexed.
    bool is_stale = stepper->granularity == GRANULARITY_CALL && stepper->has_partial_rows &&
                    !stepper->cursor.span->is_partial;
    if (is_stale || stepper->granularity != stepper->shared->granularity ||
        stepper->folds_loops != stepper->shared->folds_loops)
        drop_listing(stepper);
}

static bool go(void *data, const Destination *destination)
{
    TraceStepper *stepper = data;
    Cursor *cursor = &stepper->cursor;
    Session *session = cursor->session;
    Progress *progress = stepper->shared->progress;

    bool has_moved = false;
    if (destination->kind == TO_TIME && destination->time != NO_TIME)
        has_moved = cursor_go_to_time(cursor, destination->thread, destination->time, progress);
    else if (destination->kind == TO_THREAD && cursor->span && cursor->span->thread == destination->thread)
        return true;
    else if (destination->kind == TO_THREAD || destination->kind == TO_TIME)
        has_moved =
            cursor_enter(cursor, span_first_of_thread(session, destination->thread, progress), FORWARDS);
    else if (destination->kind == TO_EXECUTION)
        has_moved = cursor_enter(cursor, span_first_of_execution(session, destination->execution, progress),
                                 FORWARDS);
    else if (destination->kind == TO_POSITION)
        has_moved = cursor_go_to_position(cursor, destination->position);

    if (has_moved)
        drop_listing(stepper);
    return has_moved;
}

static Bookmark locate(void *data)
{
    const Cursor *cursor = &((TraceStepper *)data)->cursor;
    Step step = cursor_read(cursor);
    return (Bookmark){.is_set = true, .thread = cursor->span->thread, .time = step.time, .point = step.point};
}

static void restore(void *data, const Bookmark *bookmark)
{
    TraceStepper *stepper = data;
    cursor_go_to_point(&stepper->cursor, bookmark->point);
    drop_listing(stepper);
}

static int row_number(void *data)
{
    return ((TraceStepper *)data)->row;
}

static void step(void *data, int rows)
{
    TraceStepper *stepper = data;
    current_row(stepper);

    int direction = rows < 0 ? BACKWARDS : FORWARDS, start = stepper->row;
    while (stepper->row != start + rows &&
           listing_reach(stepper->listing, stepper->row + direction, stepper->shared->progress))
        stepper->row += direction;

    if (stepper->row != start)
        cursor_go_to_point(&stepper->cursor, listing_row(stepper->listing, stepper->row)->first.point);
}

static bool step_over(TraceStepper *stepper, Direction direction)
{
    const Row *row = current_row(stepper);
    const Row *beside = listing_row(stepper->listing, stepper->row + direction);
    // A folded loop is one step.
    if (row->iterations > 0 ||
        (beside && beside->iterations > 0 && stepper->granularity != GRANULARITY_CALL)) {
        step(stepper, direction);
        return true;
    }

    if (cursor_step_over(&stepper->cursor, stepper->granularity, direction, stepper->shared->progress)) {
        follow_cursor(stepper);
        return true;
    }

    if (!beside && listing_has_ended(stepper->listing, direction))
        return false;
    return stepper_refuse(stepper->shared, direction == FORWARDS
                                               ? "The trace ends before this returns: ↓ steps into it"
                                               : "The trace starts within the call before: ↑ steps into it");
}

static bool step_out(TraceStepper *stepper, uint32_t callers, Direction direction)
{
    if (!cursor_step_out(&stepper->cursor, callers, direction, stepper->shared->progress))
        return stepper_refuse(stepper->shared, direction == FORWARDS
                                                   ? "The trace ends before this function returns"
                                                   : "This function was called before the trace starts");

    follow_cursor(stepper);
    return true;
}

static bool go_to_end(TraceStepper *stepper, Direction direction)
{
    Cursor *cursor = &stepper->cursor;
    const Span *span;
    if (direction == FORWARDS)
        span = span_last_of_thread(cursor->session, cursor->span->thread, stepper->shared->progress);
    else
        span = span_first_of_thread(cursor->session, cursor->span->thread, stepper->shared->progress);
    if (!cursor_enter(cursor, span, direction_opposite(direction)))
        return false;

    if (direction == FORWARDS)
        cursor_to_culprit(cursor);
    drop_listing(stepper);
    return true;
}

static bool step_execution(TraceStepper *stepper, Direction direction)
{
    if (!cursor_step_execution(&stepper->cursor, direction, stepper->shared->progress))
        return stepper_refuse(stepper->shared, direction == FORWARDS
                                                   ? "This is the thread's last execution with flow"
                                                   : "This is the thread's first execution with flow");

    stepper->shared->snapshot->has_jumped = true;
    follow_cursor(stepper);
    return true;
}

// Unfolds the loop that the cursor is in. Elsewhere it starts a new listing, in which all loops are folded
// again.
static void toggle_fold(TraceStepper *stepper)
{
    const Row *row = current_row(stepper);
    if (row->body_rows == 0) {
        drop_listing(stepper);
        return;
    }

    int outwards = stepper->row < 0 ? BACKWARDS : FORWARDS, fold = stepper->row;
    while (listing_row(stepper->listing, fold)->iterations == 0)
        fold += outwards;
    listing_unfold(stepper->listing, fold);

    // A cursor on the fold stays on its screen row, where an unfolded row now lies.
    if (fold == stepper->row) {
        stepper->row -= outwards;
        step(stepper, outwards);
    }
}

static void select_between(const TraceStepper *stepper, Cursor *from, Cursor *to)
{
    FlowSnapshot *snapshot = stepper->shared->snapshot;
    Progress *progress = stepper->shared->progress;
    if (!cursor_to_instruction(from, FORWARDS, progress) || !cursor_to_instruction(to, BACKWARDS, progress) ||
        flow_point_compare(cursor_read(from).point, cursor_read(to).point) > 0) {
        snapshot_complain(snapshot, "There is no instruction to select");
        return;
    }

    snapshot->selects_range = true;
    snapshot_say(snapshot,
                 snapshot_format(snapshot,
                                 "Selected: %s shows where its work went, %s exports it and %s clears it",
                                 action_view_key(VIEW_CONTEXTS).text, FLOW_KEY(ACTION_EXPORT),
                                 FLOW_KEY(ACTION_CLEAR_SELECTION)));
    snapshot->from = cursor_read(from).point.position;
    snapshot->to = cursor_read(to).point.position;
}

static void select_call(const TraceStepper *stepper)
{
    g_auto(Cursor) from = {0};
    g_auto(Cursor) to = {0};
    cursor_assign(&from, &stepper->cursor);
    cursor_assign(&to, &stepper->cursor);

    Progress *progress = stepper->shared->progress;
    if (cursor_to_frame_edge(&from, BACKWARDS, progress) && cursor_to_frame_edge(&to, FORWARDS, progress))
        select_between(stepper, &from, &to);
}

// The first use sets one end, and the second the other. The later end takes in all of its row.
static void select_range(TraceStepper *stepper)
{
    Bookmark here = locate(stepper), start = stepper->range_start;
    if (!start.is_set || start.thread != here.thread) {
        stepper->range_start = here;
        FlowSnapshot *snapshot = stepper->shared->snapshot;
        snapshot_say(snapshot,
                     snapshot_format(snapshot, "Move to the other end, and press %s again; %s gives up",
                                     FLOW_KEY(ACTION_SELECT_RANGE), FLOW_KEY(ACTION_BACK)));
        return;
    }

    stepper->range_start.is_set = false;
    bool is_backwards = flow_point_compare(here.point, start.point) < 0;
    g_auto(Cursor) from = {.session = stepper->cursor.session, .hiding = stepper->cursor.hiding};
    g_auto(Cursor) to = {.session = stepper->cursor.session, .hiding = stepper->cursor.hiding};
    cursor_go_to_point(&from, is_backwards ? here.point : start.point);
    cursor_go_to_point(&to, is_backwards ? start.point : current_row(stepper)->last.point);

    Effort effort = {.steps = UNLIMITED_STEPS, .progress = stepper->shared->progress};
    if (cursor_to_edge(&to, stepper->granularity, FORWARDS, &effort, NULL))
        select_between(stepper, &from, &to);
}

static bool act(void *data, Action action)
{
    TraceStepper *stepper = data;
    Direction direction = action_direction(action);
    switch (action) {
    case ACTION_FIRST:
    case ACTION_LAST:
        return go_to_end(stepper, direction);
    case ACTION_STEP_OVER:
    case ACTION_STEP_BACK_OVER:
        return step_over(stepper, direction);
    case ACTION_STEP_OUT:
    case ACTION_STEP_BACK_OUT:
        return step_out(stepper, 0, direction);
    case ACTION_NEXT_EXECUTION:
    case ACTION_PREVIOUS_EXECUTION:
        return step_execution(stepper, direction);
    case ACTION_OPEN:
        toggle_fold(stepper);
        return false;
    case ACTION_BACK:
        stepper->range_start.is_set = false;
        return false;
    case ACTION_SELECT_CALL:
        select_call(stepper);
        return false;
    case ACTION_SELECT_RANGE:
        select_range(stepper);
        return false;
    default:
        return false;
    }
}

static bool search(void *data, Query *query, Direction direction)
{
    TraceStepper *stepper = data;
    if (!cursor_search(&stepper->cursor, query, direction, stepper->shared->progress))
        return false;

    follow_cursor(stepper);
    return true;
}

static bool go_to_frame(void *data, const Frame *frame)
{
    TraceStepper *stepper = data;
    const Context *contexts = stepper->cursor.span->tree->contexts;
    uint32_t callees = contexts[cursor_run(&stepper->cursor)->context].depth - contexts[frame->context].depth;
    if (callees == 0)
        return false;
    return step_out(stepper, callees - 1, BACKWARDS);
}

static GArray *read_stack(void *data, bool *is_partial)
{
    TraceStepper *stepper = data;
    cursor_complete(&stepper->cursor);
    *is_partial = stepper->cursor.span->is_partial;

    GArray *stack = cursor_stack(&stepper->cursor);
    overloads_label_frames(stepper->cursor.session->image, NULL, stack);
    return stack;
}

static void describe(void *data, int reach)
{
    TraceStepper *stepper = data;
    StepperContext *shared = stepper->shared;
    current_row(stepper);
    listing_look_at(stepper->listing, MIN(stepper->row - reach, -1), shared->progress);
    listing_look_at(stepper->listing, MAX(stepper->row + reach, 0), shared->progress);
    trace_rows_add(shared, &stepper->cursor, stepper->listing, stepper->row, reach, &stepper->range_start);
    trace_rows_set_status(shared, &stepper->cursor);

    if (stepper->lane_thread != shared->snapshot->thread)
        trace_rows_measure_lane(shared->session, shared->snapshot->thread, stepper->lane);
    stepper->lane_thread = shared->snapshot->thread;
    memcpy(shared->snapshot->lane, stepper->lane, sizeof stepper->lane);
}

const StepperType trace_stepper = {
    .create = create,
    .destroy = destroy,
    .go = go,
    .locate = locate,
    .restore = restore,
    .refresh = refresh,
    .row = row_number,
    .step = step,
    .act = act,
    .search = search,
    .go_to_frame = go_to_frame,
    .read_stack = read_stack,
    .describe = describe,
};
