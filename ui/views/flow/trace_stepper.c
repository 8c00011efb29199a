// Steps through a thread's traced flow.
#include "model/cursor/cursor_moves.h"
#include "model/pt/span_find.h"
#include "ui/views/flow/trace_rows.h"

#include <string.h>

// A listing keeps all rows that were passed, so after this many it starts afresh.
#define MOST_ROWS 20000

typedef struct {
    StepperContext *shared;
    Cursor cursor;
    Listing *listing;        // NULL until it is needed
    Granularity granularity; // the listing's
    bool folds_loops;        // likewise
    bool has_partial_rows;
    int row;
    Bookmark range_start;
    uint32_t lane_thread;
    float lane[LANE_SLOTS];
} Tracer;

static void *create(StepperContext *shared)
{
    Tracer *tracer = g_new(Tracer, 1);
    *tracer = (Tracer){.shared = shared, .cursor.session = shared->session, .lane_thread = NO_INDEX};
    return tracer;
}

static void drop_listing(Tracer *tracer)
{
    g_clear_pointer(&tracer->listing, listing_free);
}

static void destroy(void *data)
{
    Tracer *tracer = data;
    drop_listing(tracer);
    cursor_clear(&tracer->cursor);
    g_free(tracer);
}

static const Row *current_row(Tracer *tracer)
{
    if (!tracer->listing || ABS(tracer->row) > MOST_ROWS) {
        drop_listing(tracer);
        cursor_complete(&tracer->cursor);
        tracer->granularity = tracer->shared->granularity;
        tracer->folds_loops = tracer->shared->folds_loops;
        tracer->has_partial_rows = tracer->cursor.span->is_partial;
        tracer->listing = listing_new(&tracer->cursor, tracer->granularity, tracer->folds_loops);
        tracer->row = 0;
        tracer->shared->numbering++;
    }
    return listing_row(tracer->listing, tracer->row);
}

// After the cursor has moved by itself. The rows stay as they are if they show it.
static bool follow_cursor(Tracer *tracer)
{
    if (tracer->listing && !listing_find(tracer->listing, cursor_read(&tracer->cursor).point, &tracer->row))
        drop_listing(tracer);
    return true;
}

static void refresh(void *data)
{
    Tracer *tracer = data;
    if (!tracer->listing)
        return;
    cursor_complete(&tracer->cursor);
    // Only the calls' indentation depends on the history.
    bool is_stale = tracer->granularity == GRANULARITY_CALL && tracer->has_partial_rows &&
                    !tracer->cursor.span->is_partial;
    if (is_stale || tracer->granularity != tracer->shared->granularity ||
        tracer->folds_loops != tracer->shared->folds_loops)
        drop_listing(tracer);
}

static bool go(void *data, const Destination *destination)
{
    Tracer *tracer = data;
    Cursor *cursor = &tracer->cursor;
    Session *session = cursor->session;
    Progress *progress = tracer->shared->progress;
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
        drop_listing(tracer);
    return has_moved;
}

static Bookmark locate(void *data)
{
    const Cursor *cursor = &((Tracer *)data)->cursor;
    Step step = cursor_read(cursor);
    return (Bookmark){.is_set = true, .thread = cursor->span->thread, .time = step.time, .point = step.point};
}

static void restore(void *data, const Bookmark *bookmark)
{
    Tracer *tracer = data;
    cursor_go_to_point(&tracer->cursor, bookmark->point);
    drop_listing(tracer);
}

static int row_number(void *data)
{
    return ((Tracer *)data)->row;
}

static void step(void *data, int rows)
{
    Tracer *tracer = data;
    current_row(tracer);
    int direction = rows < 0 ? BACKWARDS : FORWARDS, start = tracer->row;
    while (tracer->row != start + rows &&
           listing_reach(tracer->listing, tracer->row + direction, tracer->shared->progress))
        tracer->row += direction;
    if (tracer->row != start)
        cursor_go_to_point(&tracer->cursor, listing_row(tracer->listing, tracer->row)->first.point);
}

static bool refuse(const Tracer *tracer, const char *why)
{
    snapshot_complain(tracer->shared->snapshot, why);
    return false;
}

static bool step_over(Tracer *tracer, Direction direction)
{
    const Row *row = current_row(tracer);
    const Row *beside = listing_row(tracer->listing, tracer->row + direction);
    if (row->laps > 0 || (beside && beside->laps > 0 && tracer->granularity != GRANULARITY_CALL)) {
        step(tracer, direction);
        return true;
    }
    if (cursor_step_over(&tracer->cursor, tracer->granularity, direction, tracer->shared->progress))
        return follow_cursor(tracer);
    if (!beside && listing_has_ended(tracer->listing, direction))
        return false;
    return refuse(tracer, direction == FORWARDS ? "The trace ends before this returns: ↓ steps into it"
                                                : "The trace starts within the call before: ↑ steps into it");
}

static bool step_out(Tracer *tracer, uint32_t callers, Direction direction)
{
    if (cursor_step_out(&tracer->cursor, callers, direction, tracer->shared->progress))
        return follow_cursor(tracer);
    return refuse(tracer, direction == FORWARDS ? "The trace ends before this function returns"
                                                : "This function was called before the trace starts");
}

static bool go_to_end(Tracer *tracer, Direction direction)
{
    Cursor *cursor = &tracer->cursor;
    const Span *span = (direction == FORWARDS ? span_last_of_thread : span_first_of_thread)(
        cursor->session, cursor->span->thread, tracer->shared->progress);
    if (!cursor_enter(cursor, span, direction_opposite(direction)))
        return false;
    if (direction == FORWARDS)
        cursor_to_culprit(cursor);
    drop_listing(tracer);
    return true;
}

static bool step_execution(Tracer *tracer, Direction direction)
{
    if (!cursor_step_execution(&tracer->cursor, direction, tracer->shared->progress))
        return refuse(tracer, direction == FORWARDS ? "This is the thread's last execution with flow"
                                                    : "This is the thread's first execution with flow");
    tracer->shared->snapshot->has_jumped = true;
    return follow_cursor(tracer);
}

static void toggle_fold(Tracer *tracer)
{
    const Row *row = current_row(tracer);
    if (row->lap_rows == 0) {
        drop_listing(tracer);
        return;
    }
    int outwards = tracer->row < 0 ? BACKWARDS : FORWARDS, fold = tracer->row;
    while (listing_row(tracer->listing, fold)->laps == 0)
        fold += outwards;
    listing_unfold(tracer->listing, fold);
    // The cursor stays on the screen's row, where one of the unfolded ones now lies.
    if (fold == tracer->row) {
        tracer->row -= outwards;
        step(tracer, outwards);
    }
}

static void select_between(const Tracer *tracer, Cursor *from, Cursor *to)
{
    FlowSnapshot *snapshot = tracer->shared->snapshot;
    Progress *progress = tracer->shared->progress;
    if (!cursor_to_instruction(from, FORWARDS, progress) || !cursor_to_instruction(to, BACKWARDS, progress) ||
        flow_point_compare(cursor_read(from).point, cursor_read(to).point) > 0) {
        refuse(tracer, "There is no instruction to select");
        return;
    }
    snapshot->selects_range = true;
    snapshot_say(snapshot, "Selected: 3 shows where its work went, x exports it and c clears it");
    snapshot->from = cursor_read(from).point.position;
    snapshot->to = cursor_read(to).point.position;
}

static void select_call(const Tracer *tracer)
{
    g_auto(Cursor) from = {0};
    g_auto(Cursor) to = {0};
    cursor_assign(&from, &tracer->cursor);
    cursor_assign(&to, &tracer->cursor);
    Progress *progress = tracer->shared->progress;
    if (cursor_to_frame_edge(&from, BACKWARDS, progress) && cursor_to_frame_edge(&to, FORWARDS, progress))
        select_between(tracer, &from, &to);
}

// The later end takes in all of its row.
static void select_range(Tracer *tracer)
{
    Bookmark here = locate(tracer), start = tracer->range_start;
    if (!start.is_set || start.thread != here.thread) {
        tracer->range_start = here;
        snapshot_say(tracer->shared->snapshot, "Move to the other end, and press r again; Esc gives up");
        return;
    }
    tracer->range_start.is_set = false;
    bool is_backwards = flow_point_compare(here.point, start.point) < 0;
    g_auto(Cursor) from = {.session = tracer->cursor.session};
    g_auto(Cursor) to = {.session = tracer->cursor.session};
    cursor_go_to_point(&from, is_backwards ? here.point : start.point);
    cursor_go_to_point(&to, is_backwards ? start.point : current_row(tracer)->last.point);
    if (cursor_to_edge(&to, tracer->granularity, FORWARDS,
                       &(Effort){UNLIMITED_STEPS, tracer->shared->progress}, NULL))
        select_between(tracer, &from, &to);
}

static bool act(void *data, Action action)
{
    Tracer *tracer = data;
    Direction direction = action_direction(action);
    switch (action) {
    case ACTION_FIRST:
    case ACTION_LAST:
        return go_to_end(tracer, direction);
    case ACTION_STEP_OVER:
    case ACTION_STEP_BACK_OVER:
        return step_over(tracer, direction);
    case ACTION_STEP_OUT:
    case ACTION_STEP_BACK_OUT:
        return step_out(tracer, 0, direction);
    case ACTION_NEXT_EXECUTION:
    case ACTION_PREVIOUS_EXECUTION:
        return step_execution(tracer, direction);
    case ACTION_OPEN:
        toggle_fold(tracer);
        return false;
    case ACTION_BACK:
        tracer->range_start.is_set = false;
        return false;
    case ACTION_SELECT_CALL:
        select_call(tracer);
        return false;
    case ACTION_SELECT_RANGE:
        select_range(tracer);
        return false;
    default:
        return false;
    }
}

static bool search(void *data, Query *query, Direction direction)
{
    Tracer *tracer = data;
    return cursor_search(&tracer->cursor, query, direction, tracer->shared->progress) &&
           follow_cursor(tracer);
}

static bool go_to_frame(void *data, const Frame *frame)
{
    Tracer *tracer = data;
    const Context *contexts = tracer->cursor.span->tree->contexts;
    uint32_t callees = contexts[cursor_run(&tracer->cursor)->context].depth - contexts[frame->context].depth;
    return callees > 0 && step_out(tracer, callees - 1, BACKWARDS);
}

static GArray *read_stack(void *data, bool *is_partial)
{
    Tracer *tracer = data;
    cursor_complete(&tracer->cursor);
    const Span *span = tracer->cursor.span;
    const Run *run = cursor_run(&tracer->cursor);
    GArray *stack = frames_of_stack(tracer->cursor.session->image, span->tree, run->context,
                                    cursor_read(&tracer->cursor).place);
    *is_partial = span->is_partial;
    for (size_t i = 0; i < stack->len; i++) {
        Frame *frame = &g_array_index(stack, Frame, i);
        if (span->tree->contexts[frame->context].depth <= run->uncertain_depth)
            frame->marks |= MARK_UNCERTAIN;
    }
    return stack;
}

static void describe(void *data, int reach)
{
    Tracer *tracer = data;
    StepperContext *shared = tracer->shared;
    current_row(tracer);
    listing_look_at(tracer->listing, MIN(tracer->row - reach, -1), shared->progress);
    listing_look_at(tracer->listing, MAX(tracer->row + reach, 0), shared->progress);
    trace_rows_add(shared, &tracer->cursor, tracer->listing, tracer->row, reach, &tracer->range_start);
    trace_rows_set_status(shared, &tracer->cursor);
    if (tracer->lane_thread != shared->snapshot->thread)
        trace_rows_measure_lane(shared->session, shared->snapshot->thread, tracer->lane);
    tracer->lane_thread = shared->snapshot->thread;
    memcpy(shared->snapshot->lane, tracer->lane, sizeof tracer->lane);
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
