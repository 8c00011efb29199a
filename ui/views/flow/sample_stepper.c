// Steps through one thread's samples, and within each through the code that its branch stack spans.
#include "model/samples/sample_flow.h"
#include "model/text/quantity.h"
#include "ui/shell/label.h"
#include "ui/views/flow/lines.h"
#include "ui/views/flow/stepper.h"

#include <string.h>

// An instruction that the sample knows to have run.
typedef struct {
    Step step;
    ContextId context;
    const SampleRange *range; // NULL for the sampled instruction, which comes last
} SampleStep;

typedef struct {
    StepperContext *shared;
    SampleReader *reader;
    uint32_t thread, event;
    GArray *samples; // size_t: the indexes of the thread's selected ones, rising
    float lane[LANE_SLOTS];

    size_t sample;
    SampleFlow *flow;
    GArray *steps;      // SampleStep; not empty
    GArray *row_starts; // size_t: each row's first step, then the number of steps
    size_t step;
} Sampler;

static void *create(StepperContext *shared)
{
    Sampler *sampler = g_new(Sampler, 1);
    *sampler = (Sampler){shared, sample_reader_new(shared->session), .thread = NO_INDEX};
    sampler->samples = g_array_new(false, false, sizeof(size_t));
    sampler->steps = g_array_new(false, false, sizeof(SampleStep));
    sampler->row_starts = g_array_new(false, false, sizeof(size_t));
    return sampler;
}

static void destroy(void *data)
{
    Sampler *sampler = data;
    g_clear_pointer(&sampler->flow, sample_flow_free);
    sample_reader_free(sampler->reader);
    g_array_unref(sampler->samples);
    g_array_unref(sampler->steps);
    g_array_unref(sampler->row_starts);
    g_free(sampler);
}

static const SampleRef *ref_at(const Sampler *sampler, size_t sample)
{
    return &g_array_index(sampler->shared->session->recording->samples, SampleRef, sample);
}

static size_t listed_sample(const Sampler *sampler, size_t rank)
{
    return g_array_index(sampler->samples, size_t, rank);
}

static const SampleStep *step_at(const Sampler *sampler, size_t index)
{
    return &g_array_index(sampler->steps, SampleStep, index);
}

static size_t row_start(const Sampler *sampler, int row)
{
    return g_array_index(sampler->row_starts, size_t, row);
}

static int row_count(const Sampler *sampler)
{
    return (int)sampler->row_starts->len - 1;
}

static int row_number(void *data)
{
    const Sampler *sampler = data;
    int row = 0;
    while (row_start(sampler, row + 1) <= sampler->step)
        row++;
    return row;
}

// Without times, the order of the samples stands in.
static double sample_fraction(const Sampler *sampler, size_t sample)
{
    const Session *session = sampler->shared->session;
    uint64_t time = ref_at(sampler, sample)->time;
    return time != NO_TIME ? lane_fraction(session, time) : (double)sample / session->recording->samples->len;
}

static void list_samples(Sampler *sampler, uint32_t thread, uint32_t event)
{
    const Session *session = sampler->shared->session;
    sampler->thread = thread;
    sampler->event = event;
    g_array_set_size(sampler->samples, 0);
    memset(sampler->lane, 0, sizeof sampler->lane);
    for (size_t i = 0; i < session->recording->samples->len; i++) {
        const SampleRef *ref = ref_at(sampler, i);
        if (ref->event != event || schedule_sample_thread(session->schedule, ref) != thread ||
            !selection_has_sample(sampler->shared->selection, session->schedule, ref))
            continue;
        g_array_append_val(sampler->samples, i);
        sampler->lane[MIN((int)(sample_fraction(sampler, i) * LANE_SLOTS), LANE_SLOTS - 1)] = 1;
    }
}

// How many of the listed samples come before this one, which need not be among them.
static size_t rank_of(const Sampler *sampler, size_t sample)
{
    size_t rank = 0;
    while (rank < sampler->samples->len && listed_sample(sampler, rank) < sample)
        rank++;
    return rank;
}

static void add_step(Sampler *sampler, Step step, ContextId context, const SampleRange *range)
{
    step_set_frame(&step, sampler->flow->tree, context);
    step.entered = step.place != NO_PLACE && step.place == step.function;
    g_array_append_val(sampler->steps, ((SampleStep){step, context, range}));
}

static void add_range(Sampler *sampler, const SampleRange *range)
{
    uint64_t offset = 0;
    for (size_t i = 0; i < range->instruction_count; offset += range->instructions[i++].length) {
        Step step = {.address = range->address + offset, .place = range->place + offset, .mode = range->mode};
        step.class = range->instructions[i].class;
        step.taken = i + 1 == range->instruction_count && !range->is_interrupt;
        add_step(sampler, step, range->context, range);
    }
    if (range->instruction_count == 0 || range->is_interrupt) {
        Step step = {
            .address = range->branch.from, .place = range->source, .mode = range->mode, .taken = true};
        step.kind = range->is_interrupt ? RUN_INTERRUPT : RUN_CODE;
        add_step(sampler, step, range->context, range);
    }
}

// At the grain of calls, a row is a range: that is what cycles and mispredictions belong to.
static void find_rows(Sampler *sampler)
{
    const StepperContext *shared = sampler->shared;
    g_array_set_size(sampler->row_starts, 0);
    for (size_t i = 0; i <= sampler->steps->len; i++)
        if (i == 0 || i == sampler->steps->len ||
            step_at(sampler, i - 1)->range != step_at(sampler, i)->range ||
            step_begins_stretch(shared->session->image, &step_at(sampler, i - 1)->step,
                                &step_at(sampler, i)->step, shared->granularity))
            g_array_append_val(sampler->row_starts, i);
    sampler->shared->numbering++;
}

// Puts the cursor on the newest step.
static bool open_sample(Sampler *sampler, size_t sample)
{
    g_clear_pointer(&sampler->flow, sample_flow_free);
    const SampleFlow *flow = sampler->flow = sample_flow_read(sampler->reader, ref_at(sampler, sample));
    if (flow->thread != sampler->thread || flow->ref->event != sampler->event)
        list_samples(sampler, flow->thread, flow->ref->event);
    g_array_set_size(sampler->steps, 0);
    for (size_t i = 0; i < flow->range_count; i++)
        add_range(sampler, &flow->ranges[i]);
    if (flow->place != NO_PLACE || flow->range_count == 0) {
        Binary *binary = image_binary(sampler->shared->session->image, place_binary(flow->place));
        ExecutionMode mode = binary_mode(binary);
        add_step(sampler, (Step){.address = flow->ip, .place = flow->place, .mode = mode}, flow->context,
                 NULL);
    }
    sampler->sample = sample;
    sampler->step = sampler->steps->len - 1;
    find_rows(sampler);
    return true;
}

static void refresh(void *data)
{
    Sampler *sampler = data;
    if (!sampler->flow)
        return;
    list_samples(sampler, sampler->flow->thread, sampler->flow->ref->event);
    find_rows(sampler);
}

// The thread's first selected sample at or after the time, or else its last.
static bool go_to_time(Sampler *sampler, uint32_t thread, uint64_t time)
{
    if (schedule_thread(sampler->shared->session->schedule, thread)->samples == 0)
        return false;
    list_samples(sampler, thread, sampler->shared->source.event);
    if (sampler->samples->len == 0) {
        refresh(sampler);
        return false;
    }
    size_t rank = 0;
    while (rank + 1 < sampler->samples->len && ref_at(sampler, listed_sample(sampler, rank))->time < time)
        rank++;
    return open_sample(sampler, listed_sample(sampler, rank));
}

static bool go(void *data, const Destination *destination)
{
    Sampler *sampler = data;
    const Execution *execution;
    switch (destination->kind) {
    case TO_SAMPLE:
        open_sample(sampler, destination->sample);
        for (size_t i = 0, seen = 0; i < sampler->steps->len && seen < destination->occurrence; i++) {
            seen += step_at(sampler, i)->range && step_at(sampler, i)->range->instruction_count > 0 &&
                    step_at(sampler, i)->step.place == destination->place;
            sampler->step = i;
        }
        return true;
    case TO_THREAD:
        return (sampler->flow && sampler->thread == destination->thread) ||
               go_to_time(sampler, destination->thread, NO_TIME);
    case TO_TIME:
        return go_to_time(sampler, destination->thread, destination->time);
    case TO_EXECUTION:
        execution = schedule_execution(sampler->shared->session->schedule, destination->execution);
        return go_to_time(sampler, execution->thread, execution->start);
    default:
        return false;
    }
}

static Bookmark locate(void *data)
{
    const Sampler *sampler = data;
    return (Bookmark){
        true, true, sampler->thread, sampler->flow->ref->time, .sample = sampler->sample, sampler->step};
}

static void restore(void *data, const Bookmark *bookmark)
{
    Sampler *sampler = data;
    open_sample(sampler, bookmark->sample);
    sampler->step = bookmark->step;
}

static bool step_sample(Sampler *sampler, Direction direction)
{
    size_t rank =
        direction == FORWARDS ? rank_of(sampler, sampler->sample + 1) : rank_of(sampler, sampler->sample) - 1;
    return rank < sampler->samples->len && open_sample(sampler, listed_sample(sampler, rank));
}

// Only a step from the very edge leads into another sample.
static void step(void *data, int rows)
{
    Sampler *sampler = data;
    int row = row_number(sampler), wanted = CLAMP(row + rows, 0, row_count(sampler) - 1);
    if (wanted != row || rows == 0)
        sampler->step = row_start(sampler, wanted);
    else if (step_sample(sampler, rows < 0 ? BACKWARDS : FORWARDS))
        sampler->step = rows < 0 ? row_start(sampler, row_count(sampler) - 1) : 0;
}

// To the nearest row that is no deeper than this.
static bool rise_to(Sampler *sampler, int64_t depth, Direction direction)
{
    for (int row = row_number(sampler) + direction; row >= 0 && row < row_count(sampler); row += direction) {
        if (step_at(sampler, row_start(sampler, row))->step.depth <= depth) {
            sampler->step = row_start(sampler, row);
            return true;
        }
    }
    snapshot_complain(sampler->shared->snapshot, "The sample does not reach that far");
    return false;
}

static bool act(void *data, Action action)
{
    Sampler *sampler = data;
    Direction direction = action_direction(action);
    int64_t depth = step_at(sampler, sampler->step)->step.depth;
    size_t count = sampler->samples->len;
    switch (action) {
    case ACTION_FIRST:
    case ACTION_LAST:
        return count > 0 &&
               open_sample(sampler, listed_sample(sampler, direction == FORWARDS ? count - 1 : 0));
    case ACTION_STEP_OVER:
    case ACTION_STEP_BACK_OVER:
        return rise_to(sampler, depth, direction);
    case ACTION_STEP_OUT:
    case ACTION_STEP_BACK_OUT:
        return rise_to(sampler, depth - 1, direction);
    case ACTION_NEXT_EXECUTION:
    case ACTION_PREVIOUS_EXECUTION:
        if (step_sample(sampler, direction))
            return true;
        snapshot_complain(sampler->shared->snapshot, direction == FORWARDS
                                                         ? "This is the thread's last selected sample"
                                                         : "This is the thread's first selected sample");
        return false;
    case ACTION_SELECT_CALL:
    case ACTION_SELECT_RANGE:
        snapshot_complain(sampler->shared->snapshot,
                          "Samples are no continuous history: select a time range in Threads");
        return false;
    default:
        return false;
    }
}

static bool step_matches(const Sampler *sampler, const Query *query, size_t index)
{
    const Step *step = &step_at(sampler, index)->step;
    return query_matches(query, step->place, step->address);
}

// Looks at the steps from `index` on for the first of a stretch that matches.
static bool search_sample(Sampler *sampler, const Query *query, size_t index, Direction direction)
{
    for (; index < sampler->steps->len; index += (size_t)direction) {
        if (step_matches(sampler, query, index) && (index == 0 || !step_matches(sampler, query, index - 1))) {
            sampler->step = index;
            return true;
        }
    }
    return false;
}

static bool search(void *data, Query *query, Direction direction)
{
    Sampler *sampler = data;
    if (search_sample(sampler, query, sampler->step + (size_t)direction, direction))
        return true;
    Bookmark origin = locate(sampler);
    Progress *progress = sampler->shared->progress;
    size_t count = sampler->samples->len;
    size_t rank =
        direction == FORWARDS ? rank_of(sampler, sampler->sample + 1) : rank_of(sampler, sampler->sample) - 1;
    progress_begin(progress, "searching", direction == FORWARDS ? count - rank : rank + 1);
    for (; rank < count && progress_check(progress, NULL); rank += (size_t)direction) {
        open_sample(sampler, listed_sample(sampler, rank));
        if (search_sample(sampler, query, direction == FORWARDS ? 0 : sampler->steps->len - 1, direction))
            return true;
        progress_advance(progress, 1);
    }
    restore(sampler, &origin);
    return false;
}

static bool go_to_frame(void *data, const Frame *frame)
{
    Sampler *sampler = data;
    uint32_t depth = sampler->flow->tree->contexts[frame->context].depth;
    return depth < step_at(sampler, sampler->step)->step.depth && rise_to(sampler, depth, BACKWARDS);
}

static GArray *read_stack(void *data, bool *is_partial)
{
    const Sampler *sampler = data;
    const SampleStep *here = step_at(sampler, sampler->step);
    GArray *stack = frames_of_stack(sampler->shared->session->image, sampler->flow->tree, here->context,
                                    here->step.place);
    const Event *event = &g_array_index(sampler->shared->session->recording->events, Event, sampler->event);
    *is_partial = here->range ? here->range->is_partial : !event->has_callchain && !event->branches_are_stack;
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

// Says what is not known to lie between a range and the one before it. Either may be NULL.
static const char *describe_break(const Sampler *sampler, const SampleRange *before, const SampleRange *range)
{
    if (!range)
        return before && before->target != sampler->flow->place ? "then, a little later" : NULL;
    switch (range->fault) {
    case RANGE_SOUND:
    case RANGE_NO_START:
    case RANGE_INTERRUPTED:
        return NULL;
    case RANGE_FILTERED:
        return "other branches were not recorded";
    case RANGE_NO_CODE:
        return before && before->fault == RANGE_NO_CODE ? NULL : "only branches: the binary is missing";
    default:
        return snapshot_format(sampler->shared->snapshot, "gap: %s", range_fault_text(range->fault));
    }
}

static void add_row(const Sampler *sampler, LineWriter *writer, int number)
{
    size_t start = row_start(sampler, number), end = row_start(sampler, number + 1);
    const SampleRange *range = step_at(sampler, start)->range;
    const SampleRange *before = start > 0 ? step_at(sampler, start - 1)->range : NULL;
    const char *interruption = before != range ? describe_break(sampler, before, range) : NULL;
    if (interruption) {
        snapshot_add_rule(writer->snapshot, number, range ? ROLE_WARNING : ROLE_DIM, interruption);
        writer->has_before = false;
    }
    bool ends_range = range && (end == sampler->steps->len || step_at(sampler, end)->range != range);
    Row row = {step_at(sampler, start)->step, step_at(sampler, end - 1)->step, .instructions = end - start};
    FlowLine *line = line_writer_add(writer, &row, number, ends_range ? range->target : NO_PLACE);
    if (ends_range)
        add_branch_notes(writer->snapshot, line, &range->branch);
    if (!range)
        styled_text_add(&line->notes, ROLE_ACCENT, " ● sampled");
    for (size_t name = 0; name < MARK_NAMES; name++) {
        const Bookmark *mark = &sampler->shared->marks[name];
        if (mark->is_sample && mark->sample == sampler->sample && mark->step >= start && mark->step < end &&
            g_ascii_isalnum(name))
            line->mark = (char)name;
    }
}

static void set_status(const Sampler *sampler, FlowSnapshot *snapshot)
{
    const SampleRef *ref = sampler->flow->ref;
    size_t rank = rank_of(sampler, sampler->sample), count = sampler->samples->len;
    g_autoptr(GString) text = g_string_new("a sample outside the selection");
    if (rank < count && listed_sample(sampler, rank) == sampler->sample)
        g_string_printf(text, "sample %s of %s", quantity_count(rank + 1).text, quantity_count(count).text);
    if (sampler->flow->repeat > 1)
        g_string_append_printf(text, " · × %s", quantity_count(sampler->flow->repeat).text);
    if (ref->cpu != NO_ID)
        g_string_append_printf(text, " · CPU %d", ref->cpu);
    if (ref->time != NO_TIME)
        g_string_append_printf(text, " · %s", label_time(sampler->shared->session, ref->time, 1000).text);
    snapshot->status = snapshot_format(snapshot, "%s", text->str);
    snapshot->lane_place = sample_fraction(sampler, sampler->sample);
    memcpy(snapshot->lane, sampler->lane, sizeof sampler->lane);
}

static void describe(void *data, int reach)
{
    Sampler *sampler = data;
    FlowSnapshot *snapshot = sampler->shared->snapshot;
    g_auto(LineWriter) writer = line_writer_begin(sampler->shared);
    int current = row_number(sampler), first = MAX(current - reach, 0);
    int last = MIN(current + reach, row_count(sampler) - 1);
    if (first == 0)
        snapshot_add_rule(snapshot, 0, ROLE_DIM, "what ran before is not known");
    for (int row = first; row <= last; row++) {
        add_row(sampler, &writer, row);
        if (row == current)
            snapshot->cursor_line = snapshot->lines->len - 1;
    }
    if (last == row_count(sampler) - 1)
        snapshot_add_rule(snapshot, last, ROLE_DIM, "what ran next is not known");
    snapshot->is_sample = true;
    set_status(sampler, snapshot);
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
