#include "model/cursor/sample_cursor.h"

#include "model/samples/sample_selection.h"
#include "model/stacks/frames.h"

SampleCursor *sample_cursor_new(Session *session, const Selection *selection, Granularity granularity)
{
    SampleCursor *cursor = g_new(SampleCursor, 1);
    *cursor = (SampleCursor){
        .session = session,
        .selection = selection,
        .granularity = granularity,
        .reader = sample_reader_new(session),
        .thread = NO_INDEX,
        .samples = g_array_new(false, false, sizeof(size_t)),
        .steps = g_array_new(false, false, sizeof(SampleStep)),
        .row_starts = g_array_new(false, false, sizeof(size_t)),
    };
    return cursor;
}

void sample_cursor_free(SampleCursor *cursor)
{
    if (!cursor)
        return;

    sample_flow_free(cursor->flow);
    sample_reader_free(cursor->reader);
    g_array_unref(cursor->samples);
    g_array_unref(cursor->steps);
    g_array_unref(cursor->row_starts);
    g_free(cursor);
}

static void list_samples(SampleCursor *cursor, uint32_t thread, uint32_t event)
{
    const Session *session = cursor->session;
    cursor->thread = thread;
    cursor->event = event;
    cursor->list_version++;

    g_array_set_size(cursor->samples, 0);
    for (size_t i = 0; i < session->recording->samples->len; i++) {
        const SampleRef *ref = sample_ref_at(session, i);
        if (sample_is_selected(session, cursor->selection, event, ref) &&
            schedule_sample_thread(session->schedule, ref) == thread)
            g_array_append_val(cursor->samples, i);
    }
}

size_t sample_cursor_rank(const SampleCursor *cursor, size_t sample)
{
    size_t rank = 0;
    while (rank < cursor->samples->len && sample_cursor_listed(cursor, rank) < sample)
        rank++;
    return rank;
}

static void add_step(SampleCursor *cursor, Step step, ContextId context, const SampleRange *range)
{
    step_set_frame(&step, cursor->flow->tree, context);
    step.entered = step.place != NO_PLACE && step.place == step.function;

    SampleStep added = {.step = step, .context = context, .range = range};
    g_array_append_val(cursor->steps, added);
}

static void add_range(SampleCursor *cursor, const SampleRange *range)
{
    uint64_t offset = 0;
    for (size_t i = 0; i < range->instruction_count; i++) {
        Step step = {
            .address = range->address + offset,
            .place = range->place + offset,
            .mode = range->mode,
            .class = range->instructions[i].class,
            .taken = i + 1 == range->instruction_count && !range->is_interrupt,
        };
        add_step(cursor, step, range->context, range);
        offset += range->instructions[i].length;
    }

    // The branch's source gets a step of its own where the instructions above do not end with it.
    if (range->instruction_count == 0 || range->is_interrupt) {
        Step step = {
            .address = range->branch.from,
            .place = range->source,
            .kind = range->is_interrupt ? RUN_INTERRUPT : RUN_CODE,
            .mode = range->mode,
            .taken = true,
        };
        add_step(cursor, step, range->context, range);
    }
}

// A row never spans two ranges, even in one frame: cycles and mispredictions belong to a range.
static bool begins_row(const SampleCursor *cursor, size_t index)
{
    if (index == 0)
        return true;

    const SampleStep *before = sample_cursor_step_at(cursor, index - 1);
    const SampleStep *after = sample_cursor_step_at(cursor, index);
    return before->range != after->range ||
           step_begins_row(cursor->session->image, &before->step, &after->step, cursor->granularity);
}

static void find_rows(SampleCursor *cursor)
{
    g_array_set_size(cursor->row_starts, 0);
    for (size_t i = 0; i <= cursor->steps->len; i++)
        if (i == cursor->steps->len || begins_row(cursor, i))
            g_array_append_val(cursor->row_starts, i);
    cursor->rows_version++;
}

// The event among whose samples the cursor moves on from this one: the selected event, if the sample is of
// it.
static uint32_t event_to_follow(const SampleCursor *cursor, const SampleRef *ref)
{
    Source source;
    bool is_sampled = session_source(cursor->session, cursor->selection, &source, NULL) && !source.is_pt;
    return is_sampled && recording_sample_is_of(cursor->session->recording, ref, source.event) ? source.event
                                                                                               : ref->event;
}

void sample_cursor_open(SampleCursor *cursor, size_t sample)
{
    sample_flow_free(cursor->flow);
    cursor->flow = sample_flow_read(cursor->reader, sample_ref_at(cursor->session, sample));
    const SampleFlow *flow = cursor->flow;
    uint32_t event = event_to_follow(cursor, flow->ref);
    if (flow->thread != cursor->thread || event != cursor->event)
        list_samples(cursor, flow->thread, event);

    g_array_set_size(cursor->steps, 0);
    for (size_t i = 0; i < flow->range_count; i++)
        add_range(cursor, &flow->ranges[i]);
    if (flow->place != NO_PLACE || flow->range_count == 0) {
        Binary *binary = image_binary(cursor->session->image, place_binary(flow->place));
        Step sampled = {.address = flow->ip, .place = flow->place, .mode = binary_mode(binary)};
        add_step(cursor, sampled, flow->context, NULL);
    }

    cursor->sample = sample;
    cursor->step = cursor->steps->len - 1;
    find_rows(cursor);
}

// Lists the samples of the thread that the cursor is in, if it is anywhere.
static void list_own_samples(SampleCursor *cursor)
{
    if (cursor->flow)
        list_samples(cursor, cursor->flow->thread, event_to_follow(cursor, cursor->flow->ref));
    else
        cursor->thread = NO_INDEX;
}

void sample_cursor_configure(SampleCursor *cursor, const Selection *selection, Granularity granularity)
{
    cursor->selection = selection;
    cursor->granularity = granularity;

    list_own_samples(cursor);
    if (cursor->flow)
        find_rows(cursor);
}

bool sample_cursor_go_to_time(SampleCursor *cursor, uint32_t thread, uint32_t event, uint64_t time)
{
    if (schedule_thread(cursor->session->schedule, thread)->samples == 0)
        return false;

    list_samples(cursor, thread, event);
    if (cursor->samples->len == 0) {
        list_own_samples(cursor);
        return false;
    }

    size_t rank = 0;
    while (rank + 1 < cursor->samples->len &&
           sample_ref_at(cursor->session, sample_cursor_listed(cursor, rank))->time < time)
        rank++;
    sample_cursor_open(cursor, sample_cursor_listed(cursor, rank));
    return true;
}

void sample_cursor_go_to_occurrence(SampleCursor *cursor, Place place, size_t occurrence)
{
    size_t seen = 0;
    for (size_t i = 0; i < cursor->steps->len && seen < occurrence; i++) {
        const SampleStep *step = sample_cursor_step_at(cursor, i);
        if (step->range && step->range->instruction_count > 0 && step->step.place == place)
            seen++;
        cursor->step = i;
    }
}

// `rank` may have wrapped around below zero.
static bool open_listed(SampleCursor *cursor, size_t rank)
{
    if (rank >= cursor->samples->len)
        return false;

    sample_cursor_open(cursor, sample_cursor_listed(cursor, rank));
    return true;
}

bool sample_cursor_go_to_end(SampleCursor *cursor, Direction direction)
{
    return open_listed(cursor, direction == FORWARDS ? (size_t)cursor->samples->len - 1 : 0);
}

static size_t neighbour_rank(const SampleCursor *cursor, Direction direction)
{
    if (direction == FORWARDS)
        return sample_cursor_rank(cursor, cursor->sample + 1);
    return sample_cursor_rank(cursor, cursor->sample) - 1;
}

bool sample_cursor_step_sample(SampleCursor *cursor, Direction direction)
{
    return open_listed(cursor, neighbour_rank(cursor, direction));
}

int sample_cursor_row(const SampleCursor *cursor)
{
    g_assert(cursor->flow);

    int row = 0;
    while (sample_cursor_row_start(cursor, row + 1) <= cursor->step)
        row++;
    return row;
}

void sample_cursor_step_rows(SampleCursor *cursor, int rows)
{
    int row = sample_cursor_row(cursor);
    int wanted = CLAMP(row + rows, 0, sample_cursor_row_count(cursor) - 1);
    if (wanted != row || rows == 0) {
        cursor->step = sample_cursor_row_start(cursor, wanted);
        return;
    }

    if (sample_cursor_step_sample(cursor, rows < 0 ? BACKWARDS : FORWARDS))
        cursor->step = sample_cursor_row_start(cursor, rows < 0 ? sample_cursor_row_count(cursor) - 1 : 0);
}

bool sample_cursor_rise_to(SampleCursor *cursor, int64_t depth, Direction direction)
{
    int count = sample_cursor_row_count(cursor);
    for (int row = sample_cursor_row(cursor) + direction; row >= 0 && row < count; row += direction) {
        size_t start = sample_cursor_row_start(cursor, row);
        if (sample_cursor_step_at(cursor, start)->step.depth <= depth) {
            cursor->step = start;
            return true;
        }
    }
    return false;
}

static bool step_matches(const SampleCursor *cursor, const Query *query, size_t index)
{
    const Step *step = &sample_cursor_step_at(cursor, index)->step;
    return query_matches(query, step->place, step->address);
}

// Looks at the open sample's steps from `index` on, for one that matches while the step before it does not.
static bool search_sample(SampleCursor *cursor, const Query *query, size_t index, Direction direction)
{
    for (; index < cursor->steps->len; index += (size_t)direction) {
        if (step_matches(cursor, query, index) && (index == 0 || !step_matches(cursor, query, index - 1))) {
            cursor->step = index;
            return true;
        }
    }
    return false;
}

bool sample_cursor_search(SampleCursor *cursor, const Query *query, Direction direction, Progress *progress)
{
    if (search_sample(cursor, query, cursor->step + (size_t)direction, direction))
        return true;

    size_t origin_sample = cursor->sample, origin_step = cursor->step;
    size_t rank = neighbour_rank(cursor, direction);
    progress_begin(progress, "searching", direction == FORWARDS ? cursor->samples->len - rank : rank + 1);
    for (; progress_check(progress, NULL) && open_listed(cursor, rank); rank += (size_t)direction) {
        if (search_sample(cursor, query, direction == FORWARDS ? 0 : cursor->steps->len - 1, direction))
            return true;
        progress_advance(progress, 1);
    }

    sample_cursor_open(cursor, origin_sample);
    cursor->step = origin_step;
    return false;
}

GArray *sample_cursor_stack(const SampleCursor *cursor, bool *is_partial)
{
    const SampleStep *here = sample_cursor_step_at(cursor, cursor->step);
    const Event *event = &g_array_index(cursor->session->recording->events, Event, cursor->event);
    *is_partial = here->range ? here->range->is_partial : !event->has_callchain && !event->branches_are_stack;

    return frames_of_stack(cursor->session->image, cursor->flow->tree, here->context, here->step.place);
}
