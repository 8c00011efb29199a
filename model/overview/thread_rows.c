#include "model/overview/thread_rows.h"

#include "decode/sorted.h"
#include "model/samples/sample_selection.h"

typedef struct {
    const Session *session;
    const Schedule *schedule;
    const Selection *selection;
    const FlowStats *stats;
    bool all;
    uint64_t *samples; // the selected ones, by thread
    bool *is_sampled;  // by execution: it has a selected sample. Known only if the selection has contexts.
} RowQuery;

typedef struct {
    const Schedule *schedule;
    const GArray *executions; // uint32_t: one thread's
    uint64_t time;
} ExecutionSearch;

static bool has_ended(const void *data, size_t rank)
{
    const ExecutionSearch *search = data;
    return schedule_execution(search->schedule, g_array_index(search->executions, uint32_t, rank))->end <=
           search->time;
}

static void mark_sampled_execution(RowQuery *query, uint32_t thread, uint64_t time)
{
    const GArray *executions = schedule_thread(query->schedule, thread)->executions;
    ExecutionSearch search = {.schedule = query->schedule, .executions = executions, .time = time};
    size_t rank = sorted_lower_bound(executions->len, has_ended, &search);
    if (rank == executions->len)
        return;

    uint32_t index = g_array_index(executions, uint32_t, rank);
    if (schedule_execution(query->schedule, index)->start <= time)
        query->is_sampled[index] = true;
}

static RowQuery query_of(Session *session, const Selection *selection, const FlowStats *stats, bool all)
{
    const Schedule *schedule = session->schedule;
    RowQuery query = {
        .session = session,
        .schedule = schedule,
        .selection = selection,
        .stats = stats,
        .all = all,
        .samples = g_new0(uint64_t, schedule->threads->len + 1),
        .is_sampled = g_new0(bool, schedule->executions->len + 1),
    };

    g_autoptr(SampleSelector) selector = sample_selector_new(session, selection);
    const GArray *samples = session->recording->samples;
    for (guint i = 0; i < samples->len; i++) {
        const SampleRef *sample = &g_array_index(samples, SampleRef, i);
        if (!sample_selector_has(selector, sample) || !sample_selector_has_stack(selector, sample))
            continue;

        uint32_t thread = schedule_sample_thread(schedule, sample);
        query.samples[thread]++;
        if (selection->contexts->len > 0)
            mark_sampled_execution(&query, thread, sample->time);
    }
    return query;
}

static void row_query_clear(RowQuery *query)
{
    g_free(query->samples);
    g_free(query->is_sampled);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RowQuery, row_query_clear)

// The index after the last of the schedule's threads that share a row with the one at `first`.
static uint32_t end_of_row(const Schedule *schedule, uint32_t first)
{
    uint32_t end = first + 1;
    while (end < schedule->threads->len &&
           schedule_thread(schedule, end)->tid == schedule_thread(schedule, first)->tid)
        end++;
    return end;
}

static bool has_flow(const Schedule *schedule, const FlowStats *stats, uint32_t thread)
{
    if (!stats)
        return schedule_thread(schedule, thread)->may_have_flow;
    return stats->threads[thread].has_flow || stats->is_uncaptured[thread];
}

bool thread_has_data(const Schedule *schedule, const FlowStats *stats, uint32_t thread)
{
    return schedule_thread(schedule, thread)->samples > 0 || has_flow(schedule, stats, thread);
}

// Whether the row's executions are listed.
static bool is_of_interest(const RowQuery *query, uint32_t first, uint32_t end)
{
    for (uint32_t thread = first; thread < end; thread++)
        if (thread_has_data(query->schedule, query->stats, thread))
            return true;
    return query->all || query->selection->executions->len > 0;
}

static bool is_listed(const RowQuery *query, uint32_t index)
{
    const Selection *selection = query->selection;
    if (!selection_has_execution(selection, query->schedule, index))
        return false;
    if (query->stats && query->stats->executions[index].has_flow)
        return true;
    if (query->stats && (selection->has_from || selection->has_to || selection->contexts->len > 0))
        return query->is_sampled[index];

    const Execution *execution = schedule_execution(query->schedule, index);
    if (schedule_thread(query->schedule, execution->thread)->tid == NO_ID)
        return !query->stats && has_flow(query->schedule, NULL, execution->thread);
    return execution->end > selection->from_time || execution->start == execution->end;
}

static void add_executions(ThreadRow *row, const RowQuery *query, const GArray *executions)
{
    for (guint i = 0; i < executions->len; i++) {
        uint32_t index = g_array_index(executions, uint32_t, i);
        if (!is_listed(query, index))
            continue;

        row->executions++;
        const Execution *execution = schedule_execution(query->schedule, index);
        uint64_t start = MAX(execution->start, query->selection->from_time);
        uint64_t end = MIN(execution->end, query->selection->to_time);
        if (query->schedule->has_switches && execution->start_bound != BOUND_UNKNOWN &&
            execution->end_bound != BOUND_UNKNOWN && start < end)
            row->running_ns +=
                end - start - session_time_in_recorder(query->session, execution->thread, start, end);
    }
}

static ThreadRow make_row(const RowQuery *query, uint32_t first)
{
    const Thread *thread = schedule_thread(query->schedule, first);
    ThreadRow row = {.pid = thread->pid,
                     .tid = thread->tid,
                     .comm = thread->comm,
                     .first_thread = first,
                     .thread_count = end_of_row(query->schedule, first) - first};

    for (uint32_t index = first; index < first + row.thread_count; index++) {
        add_executions(&row, query, schedule_thread(query->schedule, index)->executions);
        row.samples += query->samples[index];
        if (query->stats) {
            row.instructions += query->stats->threads[index].instructions;
            row.gaps += query->stats->threads[index].gaps;
            row.ptwrites += query->stats->threads[index].ptwrites;
        }
    }
    return row;
}

GArray *thread_rows_collect(Session *session, const Selection *selection, const FlowStats *stats, bool all)
{
    g_auto(RowQuery) query = query_of(session, selection, stats, all);
    GArray *rows = g_array_new(false, false, sizeof(ThreadRow));
    for (uint32_t first = 0; first < session->schedule->threads->len;) {
        ThreadRow row = make_row(&query, first);
        uint32_t end = first + row.thread_count;
        if (row.samples > 0 || (row.executions > 0 && is_of_interest(&query, first, end)))
            g_array_append_val(rows, row);
        first = end;
    }
    return rows;
}

GArray *execution_rows_collect(Session *session, const Selection *selection, const FlowStats *stats, bool all)
{
    const Schedule *schedule = session->schedule;
    g_auto(RowQuery) query = query_of(session, selection, stats, all);
    g_autofree bool *wanted = g_new0(bool, schedule->threads->len + 1);

    for (uint32_t thread = 0; thread < schedule->threads->len;) {
        uint32_t end = end_of_row(schedule, thread);
        for (bool of_interest = is_of_interest(&query, thread, end); thread < end; thread++)
            wanted[thread] = of_interest;
    }

    GArray *indexes = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t index = 0; index < schedule->executions->len; index++)
        if (wanted[schedule_execution(schedule, index)->thread] && is_listed(&query, index))
            g_array_append_val(indexes, index);
    return indexes;
}
