#include "model/pt/flow_range.h"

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

static bool find_ends(Extent *extent, Session *session, GError **error)
{
    const Selection *selection = extent->selection;
    if ((selection->has_from && !find_position(session, "--from", selection->from, &extent->from, error)) ||
        (selection->has_to && !find_position(session, "--to", selection->to, &extent->to, error)))
        return false;
    if (!extent->from || !extent->to)
        return true;
    if (extent->from->thread != extent->to->thread)
        return error_fail(error, "--from and --to lie in different threads");
    int order = span_compare(extent->from, extent->to);
    if (order > 0 || (order == 0 && selection->from.step > selection->to.step))
        return error_fail(error, "--from lies after --to");
    return true;
}

bool extent_init(Extent *extent, Session *session, const Selection *selection, GError **error)
{
    const Schedule *schedule = session->schedule;
    *extent =
        (Extent){.session = session, .selection = selection, .threads = g_new0(bool, schedule->threads->len)};
    if (!find_ends(extent, session, error))
        return false;
    extent->cuts_executions =
        extent->from || extent->to || selection->from_time != NO_TIME || selection->to_time != END_OF_TIME;
    extent->cuts_threads = extent->cuts_executions;
    for (uint32_t i = 0; i < schedule->threads->len; i++) {
        const GArray *executions = schedule_thread(schedule, i)->executions;
        bool leaves_some = false;
        for (guint k = 0; k < executions->len && !(extent->threads[i] && leaves_some); k++) {
            uint32_t execution = g_array_index(executions, uint32_t, k);
            if (extent_has_execution(extent, execution))
                extent->threads[i] = true;
            else
                leaves_some |= schedule_execution(schedule, execution)->stream != NO_INDEX;
        }
        extent->cuts_threads |= extent->threads[i] && leaves_some;
    }
    return true;
}

void extent_clear(Extent *extent)
{
    span_unref(extent->from);
    span_unref(extent->to);
    g_free(extent->threads);
}

bool extent_has_execution(const Extent *extent, uint32_t index)
{
    const Execution *execution = schedule_execution(extent->session->schedule, index);
    return execution->stream != NO_INDEX &&
           (!extent->from ||
            (execution->thread == extent->from->thread && index >= extent->from->execution)) &&
           (!extent->to || (execution->thread == extent->to->thread && index <= extent->to->execution)) &&
           selection_has_execution(extent->selection, extent->session->schedule, index);
}

bool extent_may_have(const Extent *extent, uint32_t index, uint64_t offset, TimeWindow times)
{
    const Execution *execution = schedule_execution(extent->session->schedule, index);
    return extent_has_execution(extent, index) &&
           !(extent->from && index == extent->from->execution && offset < extent->from->position.offset) &&
           !(extent->to && index == extent->to->execution && offset > extent->to->position.offset) &&
           trace_clamp_time(execution, times.from) < extent->selection->to_time &&
           trace_clamp_time(execution, times.to) >= extent->selection->from_time;
}

static size_t first_run_from(const Span *span, uint64_t time)
{
    size_t low = 0, high = span->run_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (span->runs[middle].time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool extent_slice(const Extent *extent, const Span *span, Slice *slice)
{
    const Selection *selection = extent->selection;
    int after_from = extent->from ? span_compare(span, extent->from) : 1;
    int before_to = extent->to ? span_compare(extent->to, span) : 1;
    if (!extent_has_execution(extent, span->execution) || after_from < 0 || before_to < 0)
        return false;
    *slice = (Slice){span, first_run_from(span, selection->from_time),
                     first_run_from(span, selection->to_time), 0, span->instructions};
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
