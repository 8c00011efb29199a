#include "model/overview/thread_rows.h"

#include "model/samples/sample_selection.h"

typedef struct {
    const Schedule *schedule;
    const Selection *selection;
    const FlowStats *stats;
    bool all;
    uint64_t *samples; // the selected ones, by thread
    bool *is_sampled;  // by execution: it holds one of them. Known only if the selection has contexts.
} Question;

static void mark_sampled_execution(Question *question, uint32_t thread, uint64_t time)
{
    const GArray *executions = schedule_thread(question->schedule, thread)->executions;
    for (guint low = 0, high = executions->len; low < high;) {
        guint middle = low + (high - low) / 2;
        uint32_t index = g_array_index(executions, uint32_t, middle);
        const Execution *execution = schedule_execution(question->schedule, index);
        question->is_sampled[index] |= execution->start <= time && time < execution->end;
        if (time < execution->start)
            high = middle;
        else
            low = middle + 1;
    }
}

static Question question_new(Session *session, const Selection *selection, const FlowStats *stats, bool all)
{
    const Schedule *schedule = session->schedule;
    Question question = {schedule,
                         selection,
                         stats,
                         all,
                         g_new0(uint64_t, schedule->threads->len + 1),
                         g_new0(bool, schedule->executions->len + 1)};
    g_autoptr(SampleSelector) selector = sample_selector_new(session, selection);
    const GArray *samples = session->recording->samples;
    for (guint i = 0; i < samples->len; i++) {
        const SampleRef *sample = &g_array_index(samples, SampleRef, i);
        if (!sample_selector_has(selector, sample) || !sample_selector_has_stack(selector, sample))
            continue;
        uint32_t thread = schedule_sample_thread(schedule, sample);
        question.samples[thread]++;
        if (selection->contexts->len > 0)
            mark_sampled_execution(&question, thread, sample->time);
    }
    return question;
}

static void question_clear(Question *question)
{
    g_free(question->samples);
    g_free(question->is_sampled);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Question, question_clear)

// The index after the last entry that makes a row with the one at `first`.
static uint32_t end_of_row(const Schedule *schedule, uint32_t first)
{
    uint32_t end = first + 1;
    while (end < schedule->threads->len &&
           schedule_thread(schedule, end)->tid == schedule_thread(schedule, first)->tid)
        end++;
    return end;
}

static bool has_flow(const Question *question, uint32_t thread)
{
    return question->stats ? question->stats->threads[thread].has_flow
                           : schedule_thread(question->schedule, thread)->may_have_flow;
}

// Whether the row's executions are listed.
static bool is_of_interest(const Question *question, uint32_t first, uint32_t end)
{
    for (uint32_t thread = first; thread < end; thread++)
        if (schedule_thread(question->schedule, thread)->samples > 0 || has_flow(question, thread))
            return true;
    return question->all || question->selection->executions->len > 0;
}

static bool is_listed(const Question *question, uint32_t index)
{
    const Selection *selection = question->selection;
    if (!selection_has_execution(selection, question->schedule, index))
        return false;
    if (question->stats && question->stats->executions[index].has_flow)
        return true;
    if (question->stats && (selection->has_from || selection->has_to || selection->contexts->len > 0))
        return question->is_sampled[index];
    const Execution *execution = schedule_execution(question->schedule, index);
    if (schedule_thread(question->schedule, execution->thread)->tid == NO_ID)
        return !question->stats && has_flow(question, execution->thread);
    return execution->end > selection->from_time || execution->start == execution->end;
}

static void add_executions(ThreadRow *row, const Question *question, const GArray *executions)
{
    for (guint i = 0; i < executions->len; i++) {
        uint32_t index = g_array_index(executions, uint32_t, i);
        if (!is_listed(question, index))
            continue;
        row->executions++;
        const Execution *execution = schedule_execution(question->schedule, index);
        uint64_t start = MAX(execution->start, question->selection->from_time);
        uint64_t end = MIN(execution->end, question->selection->to_time);
        if (execution->start_bound != BOUND_UNKNOWN && execution->end_bound != BOUND_UNKNOWN && start < end)
            row->running_ns += end - start;
    }
}

static ThreadRow make_row(const Question *question, uint32_t first)
{
    const Thread *thread = schedule_thread(question->schedule, first);
    ThreadRow row = {.pid = thread->pid,
                     .tid = thread->tid,
                     .comm = thread->comm,
                     .first_thread = first,
                     .thread_count = end_of_row(question->schedule, first) - first};
    for (uint32_t index = first; index < first + row.thread_count; index++) {
        add_executions(&row, question, schedule_thread(question->schedule, index)->executions);
        row.samples += question->samples[index];
        if (question->stats) {
            row.instructions += question->stats->threads[index].instructions;
            row.gaps += question->stats->threads[index].gaps;
            row.ptwrites += question->stats->threads[index].ptwrites;
        }
    }
    return row;
}

GArray *thread_rows_collect(Session *session, const Selection *selection, const FlowStats *stats, bool all)
{
    g_auto(Question) question = question_new(session, selection, stats, all);
    GArray *rows = g_array_new(false, false, sizeof(ThreadRow));
    for (uint32_t first = 0; first < session->schedule->threads->len;) {
        ThreadRow row = make_row(&question, first);
        uint32_t end = first + row.thread_count;
        if (row.samples > 0 || (row.executions > 0 && is_of_interest(&question, first, end)))
            g_array_append_val(rows, row);
        first = end;
    }
    return rows;
}

GArray *execution_rows_collect(Session *session, const Selection *selection, const FlowStats *stats, bool all)
{
    const Schedule *schedule = session->schedule;
    g_auto(Question) question = question_new(session, selection, stats, all);
    g_autofree bool *wanted = g_new0(bool, schedule->threads->len + 1);
    for (uint32_t thread = 0; thread < schedule->threads->len;) {
        uint32_t end = end_of_row(schedule, thread);
        for (bool of_interest = is_of_interest(&question, thread, end); thread < end; thread++)
            wanted[thread] = of_interest;
    }
    GArray *indexes = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t index = 0; index < schedule->executions->len; index++)
        if (wanted[schedule_execution(schedule, index)->thread] && is_listed(&question, index))
            g_array_append_val(indexes, index);
    return indexes;
}
