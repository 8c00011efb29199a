#include "model/pt/flow_range.h"

#include "decode/sorted.h"
#include "model/pt/span_find.h"

static bool find_position(Session *session, const char *option, Position position, const Span **span,
                          GError **error)
{
    *span = span_at(session, position);
    if (*span && position.step < MAX((*span)->instructions, 1))
        return true;

    g_autofree char *text = position_format(position);
    return error_fail(error, "%s %s: this trace has no such position; `ptview dump` prints them", option,
                      text);
}

static bool find_ends(FlowRange *flow_range, Session *session, GError **error)
{
    const Selection *selection = flow_range->selection;
    if (selection->has_from && !find_position(session, "--from", selection->from, &flow_range->from, error))
        return false;
    if (selection->has_to && !find_position(session, "--to", selection->to, &flow_range->to, error))
        return false;
    if (!flow_range->from || !flow_range->to)
        return true;

    if (flow_range->from->thread != flow_range->to->thread)
        return error_fail(error, "--from and --to are in different threads");
    int order = span_compare(flow_range->from, flow_range->to);
    if (order > 0 || (order == 0 && selection->from.step > selection->to.step))
        return error_fail(error, "--from comes after --to");
    return true;
}

bool flow_range_init(FlowRange *flow_range, Session *session, const Selection *selection, GError **error)
{
    const Schedule *schedule = session->schedule;
    *flow_range = (FlowRange){
        .session = session, .selection = selection, .threads = g_new0(bool, schedule->threads->len)};
    if (!find_ends(flow_range, session, error))
        return false;

    flow_range->cuts_executions = flow_range->from || flow_range->to || selection->from_time != NO_TIME ||
                                  selection->to_time != END_OF_TIME;
    flow_range->cuts_threads = flow_range->cuts_executions;

    for (uint32_t i = 0; i < schedule->threads->len; i++) {
        const GArray *executions = schedule_thread(schedule, i)->executions;
        bool leaves_some_out = false;
        for (guint k = 0; k < executions->len && !(flow_range->threads[i] && leaves_some_out); k++) {
            uint32_t execution = g_array_index(executions, uint32_t, k);
            if (flow_range_has_execution(flow_range, execution))
                flow_range->threads[i] = true;
            else
                leaves_some_out |= schedule_execution(schedule, execution)->stream != NO_INDEX;
        }
        flow_range->cuts_threads |= flow_range->threads[i] && leaves_some_out;
    }
    return true;
}

void flow_range_clear(FlowRange *flow_range)
{
    span_unref(flow_range->from);
    span_unref(flow_range->to);
    g_free(flow_range->threads);
}

bool flow_range_has_execution(const FlowRange *flow_range, uint32_t index)
{
    const Execution *execution = schedule_execution(flow_range->session->schedule, index);
    const Span *from = flow_range->from, *to = flow_range->to;
    if (execution->stream == NO_INDEX)
        return false;
    if (from && (execution->thread != from->thread || index < from->execution))
        return false;
    if (to && (execution->thread != to->thread || index > to->execution))
        return false;
    return selection_has_execution(flow_range->selection, flow_range->session->schedule, index);
}

bool flow_range_may_have(const FlowRange *flow_range, uint32_t index, uint64_t offset, TimeWindow times)
{
    const Span *from = flow_range->from, *to = flow_range->to;
    if (!flow_range_has_execution(flow_range, index))
        return false;
    if (from && index == from->execution && offset < from->position.offset)
        return false;
    if (to && index == to->execution && offset > to->position.offset)
        return false;

    const Execution *execution = schedule_execution(flow_range->session->schedule, index);
    return trace_clamp_time(execution, times.from) < flow_range->selection->to_time &&
           trace_clamp_time(execution, times.to) >= flow_range->selection->from_time;
}

bool flow_range_has_all(const FlowRange *flow_range, uint32_t index, uint64_t offset, TimeWindow times)
{
    const Span *from = flow_range->from, *to = flow_range->to;
    if (!flow_range_has_execution(flow_range, index))
        return false;
    if (from && index == from->execution && offset <= from->position.offset)
        return false;
    if (to && index == to->execution && offset >= to->position.offset)
        return false;

    const Execution *execution = schedule_execution(flow_range->session->schedule, index);
    return trace_clamp_time(execution, times.from) >= flow_range->selection->from_time &&
           trace_clamp_time(execution, times.to) < flow_range->selection->to_time;
}

typedef struct {
    const Run *runs;
    uint64_t time;
} TimeSearch;

static bool runs_before_time(const void *data, size_t index)
{
    const TimeSearch *search = data;
    return search->runs[index].time < search->time;
}

static size_t first_run_from(const Span *span, uint64_t time)
{
    return sorted_lower_bound(span->run_count, runs_before_time,
                              &(TimeSearch){.runs = span->runs, .time = time});
}

bool flow_range_slice(const FlowRange *flow_range, const Span *span, Slice *slice)
{
    const Selection *selection = flow_range->selection;
    int after_from = flow_range->from ? span_compare(span, flow_range->from) : 1;
    int before_to = flow_range->to ? span_compare(flow_range->to, span) : 1;
    if (!flow_range_has_execution(flow_range, span->execution) || after_from < 0 || before_to < 0)
        return false;

    *slice = (Slice){
        .span = span,
        .first_run = first_run_from(span, selection->from_time),
        .end_run = first_run_from(span, selection->to_time),
        .end_step = span->instructions,
    };
    if (after_from == 0 && span->instructions > 0) {
        slice->first_run = MAX(slice->first_run, span_find_step(span, selection->from.step));
        slice->first_step = selection->from.step;
    }
    if (before_to == 0 && span->instructions > 0) {
        slice->end_run = MIN(slice->end_run, span_find_step(span, selection->to.step) + 1);
        slice->end_step = selection->to.step + 1;
    }
    if (slice->first_run >= slice->end_run)
        return false;

    const Run *last = &span->runs[slice->end_run - 1];
    slice->first_step = MAX(slice->first_step, span->runs[slice->first_run].step);
    slice->end_step = MIN(slice->end_step, last->step + last->instructions);
    return true;
}
