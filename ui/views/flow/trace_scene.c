#include "ui/views/flow/trace_scene.h"

#include "model/quantity.h"
#include "ui/shell/label.h"
#include "ui/views/flow/lines.h"

#include <string.h>

typedef struct {
    const Stage *stage;
    const Listing *listing;
    LineWriter writer;
} RowPainter;

static void add_switch(const RowPainter *painter, const Step *before, const Step *after, int number)
{
    Scene *scene = painter->stage->scene;
    const Schedule *schedule = painter->stage->session->schedule;
    const Execution *out = schedule_execution(schedule, before->spot.execution);
    const Execution *in = schedule_execution(schedule, after->spot.execution);
    g_autoptr(GString) text = g_string_new(out->preempted ? "preempted" : "switched out");
    if (out->end_bound != BOUND_UNKNOWN && in->start_bound != BOUND_UNKNOWN && in->start >= out->end)
        g_string_append_printf(text, " for %s", quantity_duration(in->start - out->end).text);
    if (in->cpu != NO_ID)
        g_string_append_printf(text, ", resumed on CPU %d", in->cpu);
    scene_add_rule(scene, number, ROLE_ACCENT, scene_format(scene, "%s", text->str));
}

static void add_row(RowPainter *painter, int number, bool is_first)
{
    const Row *row = listing_row(painter->listing, number),
              *before = listing_row(painter->listing, number - 1);
    if (!is_first && before->last.spot.execution != row->first.spot.execution)
        add_switch(painter, &before->last, &row->first, number);
    const Row *next = listing_row(painter->listing, number + 1);
    bool leads_on = next && (next->first.kind == RUN_CODE || next->first.kind == RUN_GAP);
    line_writer_add(&painter->writer, row, number, leads_on ? next->first.place : NO_PLACE);
}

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
    Scene *scene = painter->stage->scene;
    if (is_end(painter->listing, edge, direction) && direction == BACKWARDS)
        scene_add_rule(scene, edge, ROLE_DIM, "the thread's trace starts");
    else if (is_end(painter->listing, edge, direction))
        scene_add_rule(scene, edge, ROLE_DIM, "the thread's trace ends");
    else if (!listing_row(painter->listing, edge + direction))
        scene_add_rule(scene, edge, ROLE_DIM, "not read yet: step on to see more");
}

void trace_scene_add_rows(const Stage *stage, const Listing *listing, int cursor_row, int reach)
{
    Scene *scene = stage->scene;
    RowPainter painter = {stage, listing, line_writer_begin(stage)};
    int first = find_edge(listing, cursor_row, reach, BACKWARDS);
    int last = find_edge(listing, cursor_row, reach, FORWARDS);
    add_edge(&painter, first, BACKWARDS);
    for (int number = first; number <= last; number++) {
        add_row(&painter, number, number == first);
        if (number == cursor_row)
            scene->cursor_line = scene->lines->len - 1;
    }
    add_edge(&painter, last, FORWARDS);
    line_writer_clear(&painter.writer);
}

static size_t count_executions_before(const Thread *thread, uint32_t execution)
{
    size_t count = 0;
    while (count < thread->executions->len && g_array_index(thread->executions, uint32_t, count) != execution)
        count++;
    return count;
}

void trace_scene_set_status(const Stage *stage, const Cursor *cursor)
{
    const Session *session = stage->session;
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
        stage->scene->lane_place = lane_fraction(session, time);
    }
    stage->scene->status = scene_format(stage->scene, "%s", text->str);
}

void trace_scene_measure_lane(const Session *session, uint32_t thread, float lane[LANE_SLOTS])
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
