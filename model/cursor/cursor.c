#include "model/cursor/cursor.h"

#include "decode/sorted.h"
#include "model/pt/span_find.h"
#include "model/pt/stack_index.h"
#include "model/stacks/frames.h"

int flow_point_compare(FlowPoint a, FlowPoint b)
{
    if (a.execution != b.execution)
        return sorted_compare(a.execution, b.execution);
    if (a.position.offset != b.position.offset)
        return sorted_compare(a.position.offset, b.position.offset);
    if (a.position.span != b.position.span)
        return sorted_compare(a.position.span, b.position.span);
    if (a.position.step != b.position.step)
        return sorted_compare(a.position.step, b.position.step);
    return sorted_compare(b.lead, a.lead);
}

bool effort_is_spent(const Effort *effort)
{
    return effort->steps == 0 || (effort->progress && effort->progress->cancelled);
}

void cursor_clear(Cursor *cursor)
{
    g_clear_pointer(&cursor->span, span_unref);
}

void cursor_assign(Cursor *cursor, const Cursor *other)
{
    const Span *span = other->span ? span_ref(other->span) : NULL;
    cursor_clear(cursor);
    *cursor = *other;
    cursor->span = span;
}

// Goes to the run's first step in this direction.
static void enter_run(Cursor *cursor, size_t index, Direction direction)
{
    const Run *run = &cursor->span->runs[index];
    bool at_last = direction == BACKWARDS && run->kind == RUN_CODE;

    cursor->run = index;
    cursor->index = at_last ? run->instructions - 1u : 0;
    cursor->offset = at_last ? (uint32_t)(run_last_place(run) - run->place) : 0;
}

bool cursor_enter(Cursor *cursor, const Span *span, Direction direction)
{
    if (!span)
        return false;

    cursor_clear(cursor);
    cursor->span = span;
    enter_run(cursor, direction == FORWARDS ? 0 : span->run_count - 1, direction);
    return true;
}

bool cursor_go_to_point(Cursor *cursor, FlowPoint point)
{
    Position start = point.position;
    start.step = 0;
    g_autoptr(HeldSpan) span = span_at(cursor->session, start);
    if (!span)
        return false;

    size_t run = span_find_step(span, point.position.step);
    if (point.lead > run || run - point.lead == span->run_count)
        return false;

    cursor_enter(cursor, g_steal_pointer(&span), FORWARDS);
    enter_run(cursor, run - point.lead, FORWARDS);
    while (point.lead == 0 && cursor_run(cursor)->step + cursor->index < point.position.step)
        cursor_advance(cursor, FORWARDS, NULL);
    return true;
}

bool cursor_go_to_position(Cursor *cursor, Position position)
{
    if (cursor_go_to_point(cursor, (FlowPoint){.position = position}))
        return true;

    // No instruction has that position, but an event at the span's end may.
    return cursor_go_to_point(cursor, (FlowPoint){.position = position, .lead = 1});
}

bool cursor_go_to_time(Cursor *cursor, uint32_t thread, uint64_t time, const Progress *progress)
{
    if (!cursor_enter(cursor, span_at_time(cursor->session, thread, time, progress), BACKWARDS))
        return false;

    for (size_t run = 0; run < cursor->span->run_count; run++) {
        if (cursor->span->runs[run].time >= time) {
            enter_run(cursor, run, FORWARDS);
            break;
        }
    }
    return true;
}

bool cursor_complete(Cursor *cursor)
{
    if (!cursor->span->is_partial || !stack_index_is_ready(cursor->session, cursor->span->thread))
        return false;
    return cursor_go_to_point(cursor, cursor_read(cursor).point);
}

// How far into the trace a span lies: its time, or without timing its offset.
static uint64_t span_reach(const Span *span)
{
    return span->runs[0].time != NO_TIME ? span->runs[0].time : span->position.offset;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

// Where the thread's flow ends in this direction, in the unit of span_reach().
static uint64_t thread_limit(const Cursor *cursor, Direction direction)
{
    const Session *session = cursor->session;
    if (cursor->span->runs[0].time == NO_TIME) {
        const GArray *streams = session->recording->streams;
        return direction == FORWARDS ? g_array_index(streams, PtStream, cursor->span->position.stream).size
                                     : 0;
    }

    const GArray *executions = schedule_thread(session->schedule, cursor->span->thread)->executions;
    uint32_t outermost = g_array_index(executions, uint32_t, direction == FORWARDS ? executions->len - 1 : 0);
    const Execution *execution = schedule_execution(session->schedule, outermost);
    if (direction == FORWARDS)
        return MIN(execution->end, session->end_time);
    return MAX(execution->start, session->start_time);
}

void cursor_begin_progress(const Cursor *cursor, Direction direction, const char *stage, Progress *progress)
{
    progress_begin(progress, stage, distance(span_reach(cursor->span), thread_limit(cursor, direction)));
}

static bool leave_span(Cursor *cursor, Direction direction, Progress *progress)
{
    if (cursor->is_fenced) {
        cursor->touched_fence = true;
        return false;
    }
    if (!progress_check(progress, NULL))
        return false;

    const Span *span;
    if (direction == FORWARDS)
        span = span_next(cursor->session, cursor->span, progress);
    else
        span = span_previous(cursor->session, cursor->span, progress);

    if (span)
        progress_advance(progress, distance(span_reach(span), span_reach(cursor->span)));
    return cursor_enter(cursor, span, direction);
}

bool cursor_leave_run(Cursor *cursor, Direction direction, Progress *progress)
{
    if (cursor->run == (direction == FORWARDS ? cursor->span->run_count - 1 : 0))
        return leave_span(cursor, direction, progress);
    enter_run(cursor, direction == FORWARDS ? cursor->run + 1 : cursor->run - 1, direction);
    return true;
}

bool cursor_advance(Cursor *cursor, Direction direction, Progress *progress)
{
    const Run *run = cursor_run(cursor);
    if (direction == FORWARDS && cursor->index + 1 < run->instructions)
        cursor->offset += run->lengths[cursor->index++];
    else if (direction == BACKWARDS && cursor->index > 0)
        cursor->offset -= run->lengths[--cursor->index];
    else
        return cursor_leave_run(cursor, direction, progress);
    return true;
}

// The events from this run up to the next instruction; see FlowPoint.lead.
static uint32_t count_lead(const Span *span, size_t run)
{
    size_t end = run;
    while (end < span->run_count && span->runs[end].kind != RUN_CODE)
        end++;
    return (uint32_t)(end - run);
}

void step_set_frame(Step *step, const ContextTree *tree, ContextId context)
{
    const Context *frame = &tree->contexts[context];
    while (frame->flags & CONTEXT_STUB)
        frame = &tree->contexts[frame->parent];
    step->function = frame->callee;
    step->depth = frame->depth;
    step->frame_kind = frame->kind;
}

Step cursor_read(const Cursor *cursor)
{
    const Span *span = cursor->span;
    const Run *run = cursor_run(cursor);
    bool is_last = cursor->index + 1 == run->instructions;
    Step step = {
        .point = {.position = span->position,
                  .execution = span->execution,
                  .lead = count_lead(span, cursor->run)},
        .address = run->address + cursor->offset,
        .place = run->place + cursor->offset,
        .time = run->time,
        .kind = run->kind,
        .cause = run->cause,
        .mode = run->mode,
        .revision = run->revision,
        .length = run->kind == RUN_CODE ? run->lengths[cursor->index] : 0,
        .class = is_last ? run->exit : INSTRUCTION_PLAIN,
        .taken = is_last && run->taken,
        .entered = run->entered && cursor->index == 0,
    };

    step.point.position.step = run->step + cursor->index;
    step_set_frame(&step, span->tree, run->context);
    step.is_hidden = run->kind == RUN_CODE && hiding_covers_function(cursor->hiding, step.function);
    return step;
}

GArray *cursor_stack(const Cursor *cursor)
{
    const ContextTree *tree = cursor->span->tree;
    const Run *run = cursor_run(cursor);
    GArray *stack = frames_of_stack(cursor->session->image, tree, run->context, cursor_read(cursor).place);

    for (size_t i = 0; i < stack->len; i++) {
        Frame *frame = &g_array_index(stack, Frame, i);
        if (tree->contexts[frame->context].depth <= run->uncertain_depth)
            frame->marks |= MARK_UNCERTAIN;
    }
    hiding_apply(cursor->hiding, stack);
    return stack;
}

bool step_changes_frame(const Step *before, const Step *after)
{
    // Partial spans count their depths from different roots.
    bool depths_compare = position_in_same_span(before->point.position, after->point.position);
    return after->entered || before->function != after->function || before->class == INSTRUCTION_RETURN ||
           (depths_compare && before->depth != after->depth);
}

SourceStack place_source(const Image *image, Place place)
{
    return debug_info_stack(image_binary(image, place_binary(place)), place_address(place));
}

static bool stacks_share_line(SourceStack a, SourceStack b)
{
    if (a.count != b.count)
        return false;
    for (size_t i = 0; i < a.count; i++)
        if (a.frames[i].line != b.frames[i].line || a.frames[i].name != b.frames[i].name)
            return false;
    return true;
}

bool places_share_line(const Image *image, Place a, Place b)
{
    return stacks_share_line(place_source(image, a), place_source(image, b));
}

static bool begins_line(const Image *image, const Step *before, const Step *after)
{
    SourceStack source = place_source(image, after->place);
    // Code that the compiler gave no line goes with the line before it.
    if (source.count == 0 || source.frames[source.count - 1].line == 0)
        return false;

    bool loops = before->taken && after->place <= before->place;
    return loops || !stacks_share_line(place_source(image, before->place), source);
}

bool step_begins_row(const Image *image, const Step *before, const Step *after, Granularity granularity)
{
    if (before->point.execution != after->point.execution || before->kind != after->kind)
        return true;
    if (after->kind != RUN_CODE)
        return after->kind != RUN_INTERRUPT;
    if (before->is_hidden || after->is_hidden)
        return before->is_hidden != after->is_hidden;
    return granularity == GRANULARITY_INSTRUCTION || step_changes_frame(before, after) ||
           (granularity == GRANULARITY_LINE && begins_line(image, before, after));
}

// A run lies in one frame, so when rows are calls it can be crossed in one move. Returns the steps crossed.
static uint32_t cross_run(Cursor *cursor, Direction direction)
{
    uint32_t from = cursor->index;
    enter_run(cursor, cursor->run, direction_opposite(direction));
    return (uint32_t)distance(from, cursor->index);
}

bool cursor_to_edge(Cursor *cursor, Granularity granularity, Direction direction, Effort *effort,
                    uint64_t *steps)
{
    bool is_hidden = cursor->hiding && cursor_read(cursor).is_hidden;
    if (granularity == GRANULARITY_INSTRUCTION && cursor_run(cursor)->kind == RUN_CODE && !is_hidden)
        return true;

    uint64_t taken = 0;
    for (; !effort_is_spent(effort); effort->steps--, taken++) {
        if (granularity == GRANULARITY_CALL || is_hidden)
            taken += cross_run(cursor, direction);

        Step near = cursor_read(cursor);
        if (!cursor_advance(cursor, direction, effort->progress))
            break;

        Step far = cursor_read(cursor);
        const Step *before = direction == FORWARDS ? &near : &far;
        const Step *after = direction == FORWARDS ? &far : &near;
        if (step_begins_row(cursor->session->image, before, after, granularity)) {
            cursor_advance(cursor, direction_opposite(direction), NULL);
            break;
        }
    }

    if (steps)
        *steps += taken;
    return !effort_is_spent(effort);
}

static bool runs_are_alike(const Run *a, const Run *b)
{
    return a->address == b->address && a->place == b->place && a->size == b->size &&
           a->context == b->context && a->kind == b->kind && a->cause == b->cause &&
           a->entered == b->entered && a->taken == b->taken;
}

uint64_t cursor_skip_iterations(Cursor *cursor, const Cursor *iteration_start, Effort *effort)
{
    if (iteration_start->span != cursor->span || iteration_start->index != cursor->index ||
        iteration_start->run == cursor->run)
        return 0;

    // Backwards, `period` and `stride` are negative numbers that have wrapped around, and `i` leaves the span
    // by wrapping too.
    const Run *runs = cursor->span->runs;
    size_t period = cursor->run - iteration_start->run;
    size_t stride = cursor->run > iteration_start->run ? 1 : SIZE_MAX;
    size_t alike = 0;
    for (size_t i = cursor->run; i < cursor->span->run_count && runs_are_alike(&runs[i], &runs[i - period]);
         i += stride)
        alike++;
    effort->steps -= MIN(effort->steps, alike);

    // The run after the last iteration must be alike too, since it decides where the last row ends.
    size_t iterations = (MAX(alike, 2) - 2) / distance(cursor->run, iteration_start->run);
    cursor->run += iterations * period;
    return iterations;
}
