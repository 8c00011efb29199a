#include "model/cursor.h"

#include "model/history.h"

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

int spot_compare(Spot a, Spot b)
{
    if (a.execution != b.execution)
        return compare(a.execution, b.execution);
    if (a.position.offset != b.position.offset)
        return compare(a.position.offset, b.position.offset);
    if (a.position.span != b.position.span)
        return compare(a.position.span, b.position.span);
    if (a.position.step != b.position.step)
        return compare(a.position.step, b.position.step);
    return compare(b.lead, a.lead);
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

bool cursor_go_to_spot(Cursor *cursor, Spot spot)
{
    Position start = spot.position;
    start.step = 0;
    g_autoptr(HeldSpan) span = span_at(cursor->session, start);
    if (!span)
        return false;
    size_t run = span_find_step(span, spot.position.step);
    if (spot.lead > run || run - spot.lead == span->run_count)
        return false;
    cursor_enter(cursor, g_steal_pointer(&span), FORWARDS);
    enter_run(cursor, run - spot.lead, FORWARDS);
    while (spot.lead == 0 && cursor_run(cursor)->step + cursor->index < spot.position.step)
        cursor_advance(cursor, FORWARDS, NULL);
    return true;
}

bool cursor_go_to_position(Cursor *cursor, Position position)
{
    return cursor_go_to_spot(cursor, (Spot){.position = position}) ||
           cursor_go_to_spot(cursor, (Spot){.position = position, .lead = 1});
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
    return cursor->span->is_partial && history_is_ready(cursor->session, cursor->span->thread) &&
           cursor_go_to_spot(cursor, cursor_read(cursor).spot);
}

static bool leave_span(Cursor *cursor, Direction direction, Progress *progress)
{
    if (!progress_check(progress, NULL))
        return false;
    const Span *span =
        (direction == FORWARDS ? span_next : span_previous)(cursor->session, cursor->span, progress);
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
        .spot = {span->position, span->execution, count_lead(span, cursor->run)},
        .address = run->address + cursor->offset,
        .place = run->place + cursor->offset,
        .time = run->time,
        .kind = run->kind,
        .cause = run->cause,
        .mode = run->mode,
        .length = run->kind == RUN_CODE ? run->lengths[cursor->index] : 0,
        .class = is_last ? run->exit : INSTRUCTION_PLAIN,
        .taken = is_last && run->taken,
        .entered = run->entered && cursor->index == 0,
    };
    step.spot.position.step = run->step + cursor->index;
    step_set_frame(&step, span->tree, run->context);
    return step;
}

bool step_changes_frame(const Step *before, const Step *after)
{
    // Partial spans count their depths from different roots.
    bool depths_compare = position_in_same_span(before->spot.position, after->spot.position);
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
