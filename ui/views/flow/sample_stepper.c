// The stepper for samples: it turns Flow's requests into moves of a SampleCursor, and the sample into lines.
#include "model/cursor/sample_cursor.h"
#include "model/samples/sample_selection.h"
#include "model/text/quantity.h"
#include "ui/shell/label.h"
#include "ui/views/flow/lines.h"
#include "ui/views/flow/stepper.h"

#include <string.h>

#define SAMPLE_TIME_RESOLUTION_NS 1000

typedef struct {
    StepperContext *shared;
    SampleCursor *cursor;
    unsigned rows_version; // the cursor's, when `shared->numbering` was last raised
    unsigned list_version; // the cursor's, when `lane` was measured
    float lane[LANE_SLOTS];
} SampleStepper;

static void *create(StepperContext *shared)
{
    SampleStepper *stepper = g_new0(SampleStepper, 1);
    stepper->shared = shared;
    stepper->cursor = sample_cursor_new(shared->session, shared->selection, shared->granularity);
    return stepper;
}

static void destroy(void *data)
{
    SampleStepper *stepper = data;
    sample_cursor_free(stepper->cursor);
    g_free(stepper);
}

// Call this after each move that may have opened a sample.
static void follow_rows(SampleStepper *stepper)
{
    if (stepper->rows_version != stepper->cursor->rows_version)
        stepper->shared->numbering++;
    stepper->rows_version = stepper->cursor->rows_version;
}

static void refresh(void *data)
{
    SampleStepper *stepper = data;
    sample_cursor_configure(stepper->cursor, stepper->shared->selection, stepper->shared->granularity);
    follow_rows(stepper);
}

static bool move_to(SampleCursor *cursor, uint32_t event, const Destination *destination)
{
    const Execution *execution;
    switch (destination->kind) {
    case TO_SAMPLE:
        sample_cursor_open(cursor, destination->sample);
        sample_cursor_go_to_occurrence(cursor, destination->place, destination->occurrence);
        return true;
    case TO_THREAD:
        if (cursor->flow && cursor->thread == destination->thread)
            return true;
        return sample_cursor_go_to_time(cursor, destination->thread, event, NO_TIME);
    case TO_TIME:
        return sample_cursor_go_to_time(cursor, destination->thread, event, destination->time);
    case TO_EXECUTION:
        execution = schedule_execution(cursor->session->schedule, destination->execution);
        return sample_cursor_go_to_time(cursor, execution->thread, event, execution->start);
    default:
        return false;
    }
}

static bool go(void *data, const Destination *destination)
{
    SampleStepper *stepper = data;
    bool has_moved = move_to(stepper->cursor, stepper->shared->source.event, destination);
    follow_rows(stepper);
    return has_moved;
}

static Bookmark locate(void *data)
{
    const SampleCursor *cursor = ((const SampleStepper *)data)->cursor;
    return (Bookmark){.is_set = true,
                      .is_sample = true,
                      .thread = cursor->thread,
                      .time = cursor->flow->ref->time,
                      .sample = cursor->sample,
                      .step = cursor->step};
}

static void restore(void *data, const Bookmark *bookmark)
{
    SampleStepper *stepper = data;
    sample_cursor_open(stepper->cursor, bookmark->sample);
    stepper->cursor->step = bookmark->step;
    follow_rows(stepper);
}

static int row_number(void *data)
{
    return sample_cursor_row(((const SampleStepper *)data)->cursor);
}

static void step(void *data, int rows)
{
    SampleStepper *stepper = data;
    sample_cursor_step_rows(stepper->cursor, rows);
    follow_rows(stepper);
}

static int64_t cursor_depth(const SampleCursor *cursor)
{
    return sample_cursor_step_at(cursor, cursor->step)->step.depth;
}

static bool rise_to(const SampleStepper *stepper, int64_t depth, Direction direction)
{
    if (sample_cursor_rise_to(stepper->cursor, depth, direction))
        return true;
    return stepper_refuse(stepper->shared, "The sample does not reach that far");
}

static bool carry_out(const SampleStepper *stepper, Action action)
{
    Direction direction = action_direction(action);
    switch (action) {
    case ACTION_FIRST:
    case ACTION_LAST:
        return sample_cursor_go_to_end(stepper->cursor, direction);
    case ACTION_STEP_OVER:
    case ACTION_STEP_BACK_OVER:
        return rise_to(stepper, cursor_depth(stepper->cursor), direction);
    case ACTION_STEP_OUT:
    case ACTION_STEP_BACK_OUT:
        return rise_to(stepper, cursor_depth(stepper->cursor) - 1, direction);
    case ACTION_NEXT_EXECUTION:
    case ACTION_PREVIOUS_EXECUTION:
        if (sample_cursor_step_sample(stepper->cursor, direction))
            return true;
        return stepper_refuse(stepper->shared, direction == FORWARDS
                                                   ? "This is the thread's last selected sample"
                                                   : "This is the thread's first selected sample");
    case ACTION_SELECT_CALL:
    case ACTION_SELECT_RANGE:
        return stepper_refuse(stepper->shared,
                              "Samples are not a continuous trace: select a time range in Threads");
    default:
        return false;
    }
}

static bool act(void *data, Action action)
{
    bool has_moved = carry_out(data, action);
    follow_rows(data);
    return has_moved;
}

static bool search(void *data, Query *query, Direction direction)
{
    SampleStepper *stepper = data;
    bool is_found = sample_cursor_search(stepper->cursor, query, direction, stepper->shared->progress);
    follow_rows(stepper);
    return is_found;
}

static bool go_to_frame(void *data, const Frame *frame)
{
    const SampleStepper *stepper = data;
    uint32_t depth = stepper->cursor->flow->tree->contexts[frame->context].depth;
    if (depth >= cursor_depth(stepper->cursor))
        return false;
    return rise_to(stepper, depth, BACKWARDS);
}

static GArray *read_stack(void *data, bool *is_partial)
{
    const SampleStepper *stepper = data;
    GArray *stack = sample_cursor_stack(stepper->cursor, is_partial);
    hiding_apply(stepper->shared->hiding, stack);
    return stack;
}

static void add_branch_notes(FlowSnapshot *snapshot, FlowLine *line, const BranchEntry *branch)
{
    StyledText *notes = &line->notes;
    if (branch->aborted)
        styled_text_add(notes, ROLE_WARNING, " aborted");
    if (branch->mispredicted)
        styled_text_add(notes, ROLE_ERROR, " mispredicted");
    if (branch->cycles > 0)
        styled_text_add(notes, ROLE_NUMBER,
                        snapshot_format(snapshot, " %s", quantity_of(branch->cycles, "cycle").text));
}

// What is unknown between a range and the one before it, or NULL if they adjoin. Either range may be NULL.
static const char *describe_break(const SampleStepper *stepper, const SampleRange *before,
                                  const SampleRange *range)
{
    if (!range)
        return before && before->target != stepper->cursor->flow->place ? "then, a little later" : NULL;

    switch (range->fault) {
    case RANGE_VALID:
    case RANGE_NO_START:
    case RANGE_INTERRUPTED:
        return NULL;
    case RANGE_FILTERED:
        return "other branches were not recorded";
    case RANGE_NO_CODE:
        return before && before->fault == RANGE_NO_CODE ? NULL : "only branches: the binary is missing";
    default:
        return snapshot_format(stepper->shared->snapshot, "gap: %s", range_fault_text(range->fault));
    }
}

static void add_row(const SampleStepper *stepper, LineWriter *writer, int number)
{
    const SampleCursor *cursor = stepper->cursor;
    size_t start = sample_cursor_row_start(cursor, number), end = sample_cursor_row_start(cursor, number + 1);
    const SampleStep *first = sample_cursor_step_at(cursor, start);
    const SampleRange *range = first->range;

    const SampleRange *before = start > 0 ? sample_cursor_step_at(cursor, start - 1)->range : NULL;
    const char *interruption = before != range ? describe_break(stepper, before, range) : NULL;
    if (interruption) {
        snapshot_add_rule(writer->snapshot, number, range ? ROLE_WARNING : ROLE_DIM, interruption);
        writer->has_before = false;
    }

    bool ends_range =
        range && (end == cursor->steps->len || sample_cursor_step_at(cursor, end)->range != range);
    Row row = {.first = first->step,
               .last = sample_cursor_step_at(cursor, end - 1)->step,
               .instructions = end - start};
    FlowLine *line = line_writer_add(writer, &row, number, ends_range ? range->target : NO_PLACE);
    if (ends_range)
        add_branch_notes(writer->snapshot, line, &range->branch);
    if (!range)
        styled_text_add(&line->notes, ROLE_ACCENT, " ● sampled");

    for (size_t name = 0; name < MARK_NAMES; name++) {
        const Bookmark *mark = &stepper->shared->marks[name];
        if (mark->is_sample && mark->sample == cursor->sample && mark->step >= start && mark->step < end &&
            g_ascii_isalnum(name))
            line->mark = (char)name;
    }
}

static void set_status(const SampleCursor *cursor, FlowSnapshot *snapshot)
{
    size_t rank = sample_cursor_rank(cursor, cursor->sample), count = cursor->samples->len;
    g_autoptr(GString) text = g_string_new("a sample outside the selection");
    if (rank < count && sample_cursor_listed(cursor, rank) == cursor->sample)
        g_string_printf(text, "sample %s of %s", quantity_count(rank + 1).text, quantity_count(count).text);

    const SampleRef *ref = cursor->flow->ref;
    if (cursor->flow->repeat > 1)
        g_string_append_printf(text, " · × %s", quantity_count(cursor->flow->repeat).text);
    if (ref->cpu != NO_ID)
        g_string_append_printf(text, " · CPU %d", ref->cpu);
    if (ref->time != NO_TIME)
        g_string_append_printf(text, " · %s",
                               label_time(cursor->session, ref->time, SAMPLE_TIME_RESOLUTION_NS).text);
    snapshot->status = snapshot_format(snapshot, "%s", text->str);
}

// Where a sample lies in the lane, from 0 to 1. Without times, the order of the samples stands in.
static double sample_fraction(const Session *session, size_t sample)
{
    uint64_t time = sample_ref_at(session, sample)->time;
    if (time == NO_TIME)
        return (double)sample / session->recording->samples->len;
    return lane_fraction(session, time);
}

static void set_lane(SampleStepper *stepper, FlowSnapshot *snapshot)
{
    const SampleCursor *cursor = stepper->cursor;
    if (stepper->list_version != cursor->list_version) {
        stepper->list_version = cursor->list_version;
        memset(stepper->lane, 0, sizeof stepper->lane);
        for (size_t rank = 0; rank < cursor->samples->len; rank++) {
            double fraction = sample_fraction(cursor->session, sample_cursor_listed(cursor, rank));
            stepper->lane[MIN((int)(fraction * LANE_SLOTS), LANE_SLOTS - 1)] = 1;
        }
    }

    memcpy(snapshot->lane, stepper->lane, sizeof stepper->lane);
    snapshot->lane_place = sample_fraction(cursor->session, cursor->sample);
}

static void describe(void *data, int reach)
{
    SampleStepper *stepper = data;
    FlowSnapshot *snapshot = stepper->shared->snapshot;
    int current = sample_cursor_row(stepper->cursor), count = sample_cursor_row_count(stepper->cursor);
    int first = MAX(current - reach, 0), last = MIN(current + reach, count - 1);

    g_auto(LineWriter) writer = line_writer_begin(stepper->shared);
    if (first == 0)
        snapshot_add_rule(snapshot, 0, ROLE_DIM, "what ran before is not known");
    for (int row = first; row <= last; row++) {
        add_row(stepper, &writer, row);
        if (row == current)
            snapshot->cursor_line = snapshot->lines->len - 1;
    }
    if (last == count - 1)
        snapshot_add_rule(snapshot, last, ROLE_DIM, "what ran next is not known");

    snapshot->is_sample = true;
    set_status(stepper->cursor, snapshot);
    set_lane(stepper, snapshot);
}

const StepperType sample_stepper = {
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
