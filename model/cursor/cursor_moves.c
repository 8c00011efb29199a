#include "model/cursor/cursor_moves.h"

#include "model/pt/indexer.h"
#include "model/pt/span_find.h"
#include "model/pt/stack_index.h"

typedef struct {
    Granularity granularity;
    uint32_t callers; // that a step out also leaves
    Direction direction;
    Effort effort;
} MoveOptions;

// One kind of move. It may leave the cursor anywhere if it fails.
typedef bool Move(Cursor *cursor, MoveOptions *options);

static uint32_t depth_at(const Cursor *cursor)
{
    return cursor->span->tree->contexts[cursor_run(cursor)->context].depth;
}

// Goes to the nearest run that is less than `least_depth` deep. Stops early where the thread changes stacks,
// since depths on either side have nothing in common.
static bool skip_frames(Cursor *cursor, uint32_t least_depth, MoveOptions *options)
{
    bool forwards = options->direction == FORWARDS;
    while (depth_at(cursor) >= least_depth) {
        bool leaves_switch = cursor_run(cursor)->switched;
        if (!cursor_leave_run(cursor, options->direction, options->effort.progress))
            return false;
        if (forwards ? cursor_run(cursor)->switched : leaves_switch)
            break;
    }
    return true;
}

static bool move_out(Cursor *cursor, MoveOptions *options)
{
    return skip_frames(cursor, depth_at(cursor) - MIN(options->callers, depth_at(cursor)), options);
}

static bool move_to_frame_edge(Cursor *cursor, MoveOptions *options)
{
    Direction back = direction_opposite(options->direction);
    if (move_out(cursor, options))
        return cursor_advance(cursor, back, NULL);
    if (effort_is_spent(&options->effort))
        return false;

    // The flow ends within the frame, so its end is the edge.
    return cursor_enter(cursor, span_ref(cursor->span), back);
}

static size_t inline_depth(const Cursor *cursor, Place place)
{
    return place_source(cursor->session->image, place).count;
}

// Whether the cursor's row only finishes a source line that a call or an event has cut in two, or lies in an
// inlined call. Stepping over by line does not stop there.
static bool is_mid_line(const Cursor *cursor, const Step *origin)
{
    Step here = cursor_read(cursor);
    if (here.depth != origin->depth || here.kind == RUN_GAP)
        return false;
    if (here.kind != RUN_CODE ||
        inline_depth(cursor, here.place) > MAX(inline_depth(cursor, origin->place), 1))
        return true;

    g_auto(Cursor) behind = {0};
    cursor_assign(&behind, cursor);
    if (!cursor_advance(&behind, BACKWARDS, NULL))
        return false;

    Step before = cursor_read(&behind);
    bool resumes = !here.entered && (before.kind != RUN_CODE || before.depth > here.depth ||
                                     before.point.execution != here.point.execution);
    const Image *image = cursor->session->image;
    return resumes && inline_depth(cursor, here.place) > 0 &&
           places_share_line(image, here.place - 1, here.place);
}

static bool is_stop(const Cursor *cursor, const Step *origin, Granularity granularity)
{
    if (granularity == GRANULARITY_LINE)
        return !is_mid_line(cursor, origin);
    return granularity == GRANULARITY_INSTRUCTION || cursor_read(cursor).entered;
}

static bool move_over(Cursor *cursor, MoveOptions *options)
{
    Step origin = cursor_read(cursor);
    uint32_t level = depth_at(cursor);
    // From code between two calls, stepping over leads to the next of them.
    if (options->granularity == GRANULARITY_CALL && !origin.entered)
        level++;

    do {
        if (!cursor_to_edge(cursor, options->granularity, options->direction, &options->effort, NULL) ||
            !cursor_advance(cursor, options->direction, options->effort.progress) ||
            !skip_frames(cursor, level + 1, options))
            return false;
        if (options->direction == BACKWARDS &&
            !cursor_to_edge(cursor, options->granularity, BACKWARDS, &options->effort, NULL))
            return false;
    } while (!is_stop(cursor, &origin, options->granularity));
    return true;
}

static bool wait_for_stack_index(Cursor *cursor, Progress *progress)
{
    g_autoptr(Selection) selection = selection_new();
    g_array_append_val(selection->executions, cursor->span->execution);
    if (!indexer_index_stacks(cursor->session, selection, progress, NULL))
        return false;
    return cursor_complete(cursor);
}

// Tries the move within a partial span first: depths there compare with each other, so a short move need not
// wait for the thread's stack index.
static bool move_by_depth(Cursor *cursor, Move *move, MoveOptions options, Progress *progress)
{
    Direction direction = options.direction;
    g_auto(Cursor) trial = {0};
    cursor_assign(&trial, cursor);
    cursor_complete(&trial);
    trial.is_fenced = trial.span->is_partial;

    options.effort = (Effort){.steps = UNLIMITED_STEPS, .progress = progress};
    cursor_begin_progress(&trial, direction, "stepping", progress);
    bool moved = move(&trial, &options);

    if (trial.touched_fence) {
        cursor_assign(&trial, cursor);
        if (!wait_for_stack_index(&trial, progress))
            return false;
        cursor_begin_progress(&trial, direction, "stepping", progress);
        moved = move(&trial, &options);
    }

    trial.is_fenced = false;
    if (moved)
        cursor_assign(cursor, &trial);
    return moved;
}

bool cursor_step_over(Cursor *cursor, Granularity granularity, Direction direction, Progress *progress)
{
    return move_by_depth(cursor, move_over, (MoveOptions){.granularity = granularity, .direction = direction},
                         progress);
}

bool cursor_step_out(Cursor *cursor, uint32_t callers, Direction direction, Progress *progress)
{
    return move_by_depth(cursor, move_out, (MoveOptions){.callers = callers, .direction = direction},
                         progress);
}

bool cursor_to_frame_edge(Cursor *cursor, Direction direction, Progress *progress)
{
    return move_by_depth(cursor, move_to_frame_edge, (MoveOptions){.direction = direction}, progress);
}

bool cursor_to_instruction(Cursor *cursor, Direction direction, Progress *progress)
{
    g_auto(Cursor) trial = {0};
    cursor_assign(&trial, cursor);
    while (cursor_run(&trial)->kind != RUN_CODE)
        if (!cursor_advance(&trial, direction, progress))
            return false;
    cursor_assign(cursor, &trial);
    return true;
}

bool cursor_step_execution(Cursor *cursor, Direction direction, Progress *progress)
{
    Session *session = cursor->session;
    g_auto(Cursor) trial = {0};
    cursor_assign(&trial, cursor);

    // The step beyond the execution's edge belongs to the execution that is sought.
    if (direction == FORWARDS &&
        !cursor_enter(&trial, span_last_of_execution(session, trial.span->execution, progress), BACKWARDS))
        return false;
    if (!cursor_advance(&trial, direction, progress))
        return false;
    return cursor_enter(cursor, span_first_of_execution(session, trial.span->execution, progress), FORWARDS);
}

static bool is_at_unmapped_code(const Run *run)
{
    bool names_code = run->kind == RUN_INTERRUPT || (run->kind == RUN_GAP && run->cause == GAP_MISSING_CODE);
    return names_code && place_binary(run->place) == UNMAPPED_BINARY;
}

Ending cursor_to_culprit(Cursor *cursor)
{
    // Fetching from a wild address leaves a gap, an interrupt, or both.
    enum {
        MOST_WILD_EVENTS = 2
    };

    g_auto(Cursor) branch = {0};
    cursor_assign(&branch, cursor);
    for (int i = 0; i < MOST_WILD_EVENTS && is_at_unmapped_code(cursor_run(&branch)); i++) {
        if (cursor_advance(&branch, BACKWARDS, NULL) && cursor_read(&branch).taken) {
            cursor_assign(cursor, &branch);
            return ENDING_WILD_BRANCH;
        }
    }
    return cursor_run(cursor)->kind == RUN_INTERRUPT ? ENDING_INTERRUPTED : ENDING_PLAIN;
}
