// Steps through a thread's traced flow.
#include "model/cursor_moves.h"
#include "ui/views/flow/trace_scene.h"

#include <string.h>

// A listing keeps all rows that were passed, so after this many it starts afresh.
#define MOST_ROWS 20000

typedef struct {
    Stage *stage;
    Cursor cursor;
    Listing *listing; // NULL until it is needed
    int row;
    uint32_t lane_thread;
    float lane[LANE_SLOTS];
} Tracer;

static void *create(Stage *stage)
{
    Tracer *tracer = g_new(Tracer, 1);
    *tracer = (Tracer){.stage = stage, .cursor.session = stage->session, .lane_thread = NO_INDEX};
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
        tracer->listing = listing_new(&tracer->cursor);
        tracer->row = 0;
        tracer->stage->numbering++;
    }
    return listing_row(tracer->listing, tracer->row);
}

static void refresh(void *data)
{
    Tracer *tracer = data;
    if (tracer->cursor.span)
        cursor_complete(&tracer->cursor);
}

static bool go(void *data, const Destination *destination)
{
    Tracer *tracer = data;
    Cursor *cursor = &tracer->cursor;
    Session *session = cursor->session;
    Progress *progress = tracer->stage->progress;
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
    return (Bookmark){.is_set = true, .thread = cursor->span->thread, .time = step.time};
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
           listing_reach(tracer->listing, tracer->row + direction, tracer->stage->progress))
        tracer->row += direction;
    if (tracer->row != start)
        cursor_go_to_spot(&tracer->cursor, listing_row(tracer->listing, tracer->row)->first.spot);
}

static bool refuse(const Tracer *tracer, const char *why)
{
    scene_complain(tracer->stage->scene, why);
    return false;
}

static bool go_to_end(Tracer *tracer, Direction direction)
{
    Cursor *cursor = &tracer->cursor;
    const Span *span = (direction == FORWARDS ? span_last_of_thread : span_first_of_thread)(
        cursor->session, cursor->span->thread, tracer->stage->progress);
    if (!cursor_enter(cursor, span, direction_opposite(direction)))
        return false;
    drop_listing(tracer);
    return true;
}

static bool step_execution(Tracer *tracer, Direction direction)
{
    if (!cursor_step_execution(&tracer->cursor, direction, tracer->stage->progress))
        return refuse(tracer, direction == FORWARDS ? "This is the thread's last execution with flow"
                                                    : "This is the thread's first execution with flow");
    tracer->stage->scene->has_jumped = true;
    drop_listing(tracer);
    return true;
}

static bool act(void *data, Action action)
{
    Tracer *tracer = data;
    Direction direction = action_direction(action);
    switch (action) {
    case ACTION_FIRST:
    case ACTION_LAST:
        return go_to_end(tracer, direction);
    case ACTION_NEXT_EXECUTION:
    case ACTION_PREVIOUS_EXECUTION:
        return step_execution(tracer, direction);
    default:
        return false;
    }
}

static void describe_stack(void *data)
{
    Tracer *tracer = data;
    Scene *scene = tracer->stage->scene;
    cursor_complete(&tracer->cursor);
    const Span *span = tracer->cursor.span;
    const Run *run = cursor_run(&tracer->cursor);
    scene->stack = frames_of_stack(tracer->cursor.session->image, span->tree, run->context,
                                   cursor_read(&tracer->cursor).place);
    scene->is_partial = span->is_partial;
    for (size_t i = 0; i < scene->stack->len; i++) {
        Frame *frame = &g_array_index(scene->stack, Frame, i);
        if (span->tree->contexts[frame->context].depth <= run->uncertain_depth)
            frame->marks |= MARK_UNCERTAIN;
    }
}

static void describe(void *data, int reach)
{
    Tracer *tracer = data;
    Stage *stage = tracer->stage;
    current_row(tracer);
    listing_reach(tracer->listing, MIN(tracer->row - reach, -1), stage->progress);
    listing_reach(tracer->listing, MAX(tracer->row + reach, 0), stage->progress);
    trace_scene_add_rows(stage, tracer->listing, tracer->row, reach);
    trace_scene_set_status(stage, &tracer->cursor);
    if (tracer->lane_thread != stage->scene->thread)
        trace_scene_measure_lane(stage->session, stage->scene->thread, tracer->lane);
    tracer->lane_thread = stage->scene->thread;
    memcpy(stage->scene->lane, tracer->lane, sizeof tracer->lane);
}

const StepperType trace_stepper = {
    .create = create,
    .destroy = destroy,
    .go = go,
    .locate = locate,
    .refresh = refresh,
    .row = row_number,
    .step = step,
    .act = act,
    .describe_stack = describe_stack,
    .describe = describe,
};
