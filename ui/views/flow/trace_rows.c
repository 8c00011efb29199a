#include "ui/views/flow/trace_rows.h"

#include "model/cursor/cursor_moves.h"
#include "model/text/quantity.h"
#include "ui/shell/label.h"
#include "ui/views/flow/lines.h"
#include "ui/views/flow/system_calls.h"

#include <string.h>

// A loop body of more rows than this also shows its count at the end that is far from the fold.
#define SHORT_BODY_ROWS 5

typedef struct {
    const StepperContext *shared;
    const Listing *listing;
    uint32_t thread;
    LineWriter writer;
    Cursor finder;     // looks for system calls in the rows
    Ending ending;     // of the thread, if its end is in sight
    FlowPoint culprit; // the step that is to blame for that ending
    bool has_range;
    FlowPoint from, to; // the range that shows as selected
} RowPainter;

static bool row_overlaps(const Row *row, FlowPoint from, FlowPoint to)
{
    return flow_point_compare(row->first.point, to) <= 0 && flow_point_compare(from, row->last.point) <= 0;
}

// The rule between two executions.
static void add_switch(const RowPainter *painter, const Step *before, const Step *after, int number)
{
    FlowSnapshot *snapshot = painter->shared->snapshot;
    const Schedule *schedule = painter->shared->session->schedule;
    const Execution *out = schedule_execution(schedule, before->point.execution);
    const Execution *in = schedule_execution(schedule, after->point.execution);

    g_autoptr(GString) text = g_string_new(out->preempted ? "preempted" : "switched out");
    if (out->end_bound != BOUND_UNKNOWN && in->start_bound != BOUND_UNKNOWN && in->start >= out->end)
        g_string_append_printf(text, " for %s", quantity_duration(in->start - out->end).text);
    if (in->cpu != NO_ID)
        g_string_append_printf(text, ", resumed on CPU %d", in->cpu);
    snapshot_add_rule(snapshot, number, ROLE_ACCENT, snapshot_format(snapshot, "%s", text->str));
}

// The instruction that a final interrupt names did not run, but it is what the user came to see.
static FlowLine *add_row_line(RowPainter *painter, const Row *row, int number)
{
    bool is_culprit =
        painter->ending != ENDING_PLAIN && row_overlaps(row, painter->culprit, painter->culprit);
    const Row *next = listing_row(painter->listing, number + 1);
    bool leads_on = next && (next->first.kind == RUN_CODE || next->first.kind == RUN_GAP || is_culprit);

    FlowLine *line;
    if (is_culprit && painter->ending == ENDING_INTERRUPTED)
        line = line_writer_add_interrupted(&painter->writer, &row->last, number);
    else
        line = line_writer_add(&painter->writer, row, number, leads_on ? next->first.place : NO_PLACE);

    g_autofree char *system_call = system_calls_describe(&painter->finder, row);
    if (system_call)
        styled_text_add(&line->text, ROLE_NUMBER,
                        snapshot_format(painter->shared->snapshot, "  %s", system_call));
    line->is_fault = is_culprit;
    return line;
}

// Draws the bracket beside a loop's listed iteration. The fold lies at the iteration's far end, as seen from
// row 0.
static void add_brackets(const RowPainter *painter, const Row *row, int number, size_t first_line)
{
    GArray *lines = painter->shared->snapshot->lines;
    int inwards = number < 0 ? FORWARDS : BACKWARDS;
    const Row *nearer = listing_row(painter->listing, number + inwards);
    bool is_near_end = number == 0 || number == -1 || nearer->body_rows == 0 || nearer->iterations > 0;
    bool is_top = number < 0 ? row->iterations > 0 : is_near_end;
    bool is_bottom = number < 0 ? is_near_end : row->iterations > 0;

    for (size_t i = is_top ? lines->len - 1 : first_line; i < lines->len; i++)
        g_array_index(lines, FlowLine, i).bracket = "│";
    FlowLine *line = &g_array_index(lines, FlowLine, lines->len - 1);
    if (is_top || is_bottom)
        line->bracket = is_top ? "┌" : "└";

    // The fold of a long loop body may be out of sight.
    const Row *fold = listing_row(painter->listing, number - inwards * (int)row->body_rows);
    if (is_near_end && row->body_rows > SHORT_BODY_ROWS)
        styled_text_add(&line->notes, ROLE_ACCENT,
                        snapshot_format(painter->shared->snapshot, "× %s%s",
                                        quantity_count(fold->iterations).text, fold->is_open ? "+" : ""));
}

static void add_row(RowPainter *painter, int number, bool is_first)
{
    const StepperContext *shared = painter->shared;
    const Row *row = listing_row(painter->listing, number);
    const Row *before = listing_row(painter->listing, number - 1);
    if (!is_first && before->last.point.execution != row->first.point.execution)
        add_switch(painter, &before->last, &row->first, number);

    size_t first_line = shared->snapshot->lines->len;
    FlowLine *line = add_row_line(painter, row, number);
    line->is_selected = painter->has_range && row_overlaps(row, painter->from, painter->to);

    for (size_t name = 0; name < MARK_NAMES; name++) {
        const Bookmark *mark = &shared->marks[name];
        if (mark->is_set && !mark->is_sample && mark->thread == painter->thread && g_ascii_isalnum(name) &&
            row_overlaps(row, mark->point, mark->point))
            line->mark = (char)name;
    }

    if (row->body_rows > 0)
        add_brackets(painter, row, number, first_line);
}

static bool find_selected_point(const RowPainter *painter, Position position, FlowPoint *point)
{
    g_auto(Cursor) cursor = {.session = painter->shared->session};
    if (!cursor_go_to_position(&cursor, position) || cursor.span->thread != painter->thread)
        return false;
    *point = cursor_read(&cursor).point;
    return true;
}

// The range is the one that the user is choosing, or else the selection's.
static void find_range(RowPainter *painter, FlowPoint here, const Bookmark *start)
{
    const Selection *selection = painter->shared->selection;
    if (start->is_set && start->thread == painter->thread) {
        bool is_backwards = flow_point_compare(here, start->point) < 0;
        painter->from = is_backwards ? here : start->point;
        painter->to = is_backwards ? start->point : here;
        painter->has_range = true;
    } else if (selection->has_from || selection->has_to) {
        // Open ends lie before and after every step.
        painter->from = (FlowPoint){.lead = UINT32_MAX};
        painter->to = (FlowPoint){.execution = NO_INDEX};
        painter->has_range =
            (!selection->has_from || find_selected_point(painter, selection->from, &painter->from)) &&
            (!selection->has_to || find_selected_point(painter, selection->to, &painter->to));
    }
}

static void find_culprit(RowPainter *painter, const Row *last)
{
    g_auto(Cursor) cursor = {.session = painter->shared->session};
    if (!cursor_go_to_point(&cursor, last->last.point))
        return;
    painter->ending = cursor_to_culprit(&cursor);
    painter->culprit = cursor_read(&cursor).point;
}

// The furthest row within reach that has been read.
static int find_edge(const Listing *listing, int from, int reach, Direction direction)
{
    int edge = from;
    while (ABS(edge - from) < reach && listing_row(listing, edge + direction))
        edge += direction;
    return edge;
}

static bool is_end(const Listing *listing, int edge, Direction direction)
{
    return !listing_row(listing, edge + direction) && listing_has_ended(listing, direction);
}

// Says why no row lies beyond the edge, unless one does.
static void add_edge(const RowPainter *painter, int edge, Direction direction)
{
    static const char *const endings[] = {
        [ENDING_PLAIN] = "the thread's trace ends",
        [ENDING_INTERRUPTED] = "it ends here, on a fault or a signal",
        [ENDING_WILD_BRANCH] = "it ends on a branch to unmapped memory",
    };
    FlowSnapshot *snapshot = painter->shared->snapshot;
    if (is_end(painter->listing, edge, direction) && direction == BACKWARDS)
        snapshot_add_rule(snapshot, edge, ROLE_DIM, "the thread's trace starts");
    else if (is_end(painter->listing, edge, direction))
        snapshot_add_rule(snapshot, edge, painter->ending == ENDING_PLAIN ? ROLE_DIM : ROLE_ERROR,
                          endings[painter->ending]);
    else if (!listing_row(painter->listing, edge + direction))
        snapshot_add_rule(snapshot, edge, ROLE_DIM, "not read yet: step on to see more");
}

void trace_rows_add(const StepperContext *shared, const Cursor *cursor, const Listing *listing,
                    int cursor_row, int reach, const Bookmark *range_start)
{
    FlowSnapshot *snapshot = shared->snapshot;
    RowPainter painter = {.shared = shared,
                          .listing = listing,
                          .thread = cursor->span->thread,
                          .writer = line_writer_begin(shared),
                          .finder.session = shared->session};
    int first = find_edge(listing, cursor_row, reach, BACKWARDS);
    int last = find_edge(listing, cursor_row, reach, FORWARDS);
    find_range(&painter, cursor_read(cursor).point, range_start);
    if (is_end(listing, last, FORWARDS))
        find_culprit(&painter, listing_row(listing, last));

    add_edge(&painter, first, BACKWARDS);
    for (int number = first; number <= last; number++) {
        add_row(&painter, number, number == first);
        if (number == cursor_row)
            snapshot->cursor_line = snapshot->lines->len - 1;
    }
    add_edge(&painter, last, FORWARDS);

    snapshot->has_open_range = range_start->is_set;
    snapshot->is_on_fold = listing_row(listing, cursor_row)->body_rows > 0;
    line_writer_clear(&painter.writer);
    cursor_clear(&painter.finder);
}

static size_t count_executions_before(const Thread *thread, uint32_t execution)
{
    size_t count = 0;
    while (count < thread->executions->len && g_array_index(thread->executions, uint32_t, count) != execution)
        count++;
    return count;
}

void trace_rows_set_status(const StepperContext *shared, const Cursor *cursor)
{
    const Session *session = shared->session;
    const Thread *thread = schedule_thread(session->schedule, cursor->span->thread);
    const Execution *execution = schedule_execution(session->schedule, cursor->span->execution);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "execution %s of %s",
                    quantity_count(count_executions_before(thread, cursor->span->execution) + 1).text,
                    quantity_count(thread->executions->len).text);
    if (execution->cpu != NO_ID)
        g_string_append_printf(text, " · CPU %d", execution->cpu);

    uint64_t time = cursor_run(cursor)->time;
    if (time != NO_TIME) {
        g_string_append_printf(text, " · %s", label_time(session, time, TIME_RESOLUTION_NS).text);
        shared->snapshot->lane_place = lane_fraction(session, time);
        shared->snapshot->time = time;
    }
    shared->snapshot->status = snapshot_format(shared->snapshot, "%s", text->str);
}

void trace_rows_measure_lane(const Session *session, uint32_t thread, float lane[LANE_SLOTS])
{
    memset(lane, 0, LANE_SLOTS * sizeof *lane);
    const GArray *executions = schedule_thread(session->schedule, thread)->executions;
    for (size_t i = 0; i < executions->len; i++) {
        const Execution *execution =
            schedule_execution(session->schedule, g_array_index(executions, uint32_t, i));
        double start = lane_fraction(session, execution->start) * LANE_SLOTS;
        double end = lane_fraction(session, execution->end) * LANE_SLOTS;
        for (int slot = (int)start; slot < end; slot++)
            lane[slot] += (float)(MIN(end, slot + 1) - MAX(start, slot));
    }
}
